"""A fine-tuned encoder, such as XLM-RoBERTa, for passages with an uncertain linear score.

It needs the extra `transformers`.
"""

import json
import logging
import random
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from tsafta.dialect.tuning_settings import TuningSettings
from tsafta.errors import UsageError, build_missing_extra_error

try:
    import torch
    import transformers
except ImportError:
    raise build_missing_extra_error("transformers", "A model with a transformer") from None

log = logging.getLogger("tsafta")

MAX_TOKENS = 128
WARMUP_RATIO = 0.06  # the fraction of the training in which the learning rate rises
HEAD_RATE_FACTOR = 10  # the classification head is initialized randomly, so it trains faster
MAX_GRADIENT_NORM = 1.0
BATCHES_PER_BUCKET = 20  # texts are sorted by length within a bucket, to minimize padding
LOG_INTERVAL = 20  # steps


def fine_tune_encoder(
    texts: Sequence[str], varieties: Sequence[str], settings: TuningSettings, output_directory: Path
) -> int:
    """Fine-tune an encoder, with linear warmup and decay, and save it in `output_directory`.

    Returns:
        The number of optimizer steps.

    Raises:
        UsageError: `settings.pretrained` cannot be loaded.
    """
    torch.manual_seed(0)
    label_ids = {label: index for index, label in enumerate(sorted(set(varieties)))}
    tokenizer, model = _load_pretrained(
        settings.pretrained,
        id2label=dict(enumerate(label_ids)),
        label2id=label_ids,
        ignore_mismatched_sizes=True,
    )
    # Word embeddings are two thirds of XLM-RoBERTa, and a small training set touches few of them.
    model.get_input_embeddings().requires_grad_(False)
    trainable = [tensor for tensor in model.train().parameters() if tensor.requires_grad]
    encoder_parameters = set(model.base_model.parameters())
    body = [tensor for tensor in trainable if tensor in encoder_parameters]
    head = [tensor for tensor in trainable if tensor not in encoder_parameters]
    groups = [{"params": body, "factor": 1}, {"params": head, "factor": HEAD_RATE_FACTOR}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    batches = [
        rows
        for epoch in range(settings.epochs)
        for rows in _plan_batches(texts, settings.batch_size, seed=epoch)
    ]
    use_bfloat16 = _has_bfloat16()
    start_time, step_count = time.monotonic(), 0
    for rows in batches:
        progress = (step_count + 0.5) / len(batches)
        if settings.minutes:
            progress = max(progress, (time.monotonic() - start_time) / 60 / settings.minutes)
        if progress >= 1:
            break
        schedule = min(progress / WARMUP_RATIO, (1 - progress) / (1 - WARMUP_RATIO))
        for group in optimizer.param_groups:
            group["lr"] = settings.learning_rate * schedule * group["factor"]
        targets = torch.tensor([label_ids[varieties[row]] for row in rows], device=model.device)
        encoded = _encode_texts(tokenizer, model, [texts[row] for row in rows])
        with torch.autocast(model.device.type, torch.bfloat16, enabled=use_bfloat16):
            loss = model(**encoded, labels=targets).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trainable, MAX_GRADIENT_NORM)
        optimizer.step()
        optimizer.zero_grad()
        step_count += 1
        if step_count % LOG_INTERVAL == 0:
            log.info("Step %d, %.0f%% done: loss %.3f", step_count, 100 * progress, loss.item())
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
    return step_count


def read_labels(directory: str) -> list[str]:
    """Return the labels of the fine-tuned encoder in `directory`."""
    return list(json.loads(Path(directory, "config.json").read_bytes()).get("label2id", ()))


def predict_log_odds(directory: str, texts: Sequence[str], label: str) -> list[float]:
    """Return each text's one-versus-rest log odds of `label`, under the model in `directory`."""
    modification_time = Path(directory, "config.json").stat().st_mtime_ns
    tokenizer, model = _load_fine_tuned(directory, modification_time)
    log_odds = []
    with torch.inference_mode():
        for text in texts:  # in a batch, the other texts would change the last digits of a score
            logits = model(**_encode_texts(tokenizer, model, [text])).logits[0]
            probability = logits.double().softmax(0)[model.config.label2id[label]]
            log_odds.append(torch.logit(probability, 1e-9).item())
    return log_odds


@lru_cache(1)
def _load_fine_tuned(directory: str, _modification_time: int) -> tuple[Any, Any]:
    return _load_pretrained(directory)


def _load_pretrained(name: str, **config: Any) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, use_safetensors=True, **config
        )
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot load the model {name}: {str(error).splitlines()[0]}") from None
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")


def _has_bfloat16() -> bool:
    """Check for hardware support: native bfloat16 is several times faster, emulated is slower."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities: Callable[[], Any] = getattr(torch.cpu, "get_capabilities", dict)
    return bool(capabilities().get("avx512_bf16"))


def _plan_batches(texts: Sequence[str], batch_size: int, seed: int) -> list[list[int]]:
    """Return the row indices of one epoch's batches, shuffled and bucketed by text length."""
    rng, bucket_size = random.Random(seed), batch_size * BATCHES_PER_BUCKET
    rows = rng.sample(range(len(texts)), len(texts))
    batches = []
    for start in range(0, len(rows), bucket_size):
        bucket = sorted(rows[start : start + bucket_size], key=lambda row: len(texts[row]))
        batches += [bucket[first:][:batch_size] for first in range(0, len(bucket), batch_size)]
    return rng.sample(batches, len(batches))


def _encode_texts(tokenizer: Any, model: Any, texts: list[str]) -> Any:
    options = {"padding": True, "truncation": True, "max_length": MAX_TOKENS}
    return tokenizer(texts, return_tensors="pt", **options).to(model.device)
