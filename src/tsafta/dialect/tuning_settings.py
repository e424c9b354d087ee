"""The settings of fine-tuning. Unlike `transformer`, this module does not import PyTorch."""

from dataclasses import dataclass

from tsafta.errors import UsageError


@dataclass(frozen=True)
class TuningSettings:
    """Hyperparameters for fine-tuning an encoder.

    Attributes:
        pretrained: A model name on the Hugging Face Hub, or a directory.
        learning_rate: The peak learning rate of the encoder.
        batch_size: The number of texts in an optimizer step.
        epochs: The number of passes over the texts.
        minutes: A time limit. The learning rate decays so that it reaches 0 at the limit.
    """

    pretrained: str = "FacebookAI/xlm-roberta-base"
    learning_rate: float = 3e-5
    batch_size: int = 32
    epochs: int = 3
    minutes: float | None = None

    def __post_init__(self) -> None:
        for name in ("learning_rate", "batch_size", "epochs", "minutes"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise UsageError(f"--{name.replace('_', '-')} must be above 0, got {value}.")
