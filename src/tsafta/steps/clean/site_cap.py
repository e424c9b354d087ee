"""The `site_cap` step: limits the share that one site has of the text. It is off by default."""

from collections import Counter
from typing import Annotated, Any

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code
from tsafta.core.step import SCORE_DECIMALS
from tsafta.core.task_context import TaskContext
from tsafta.spam.site_shares import ExcessRecords, SiteSampling

SITE_CAP = Code("site_cap", "Its site has more than `site_cap.max_share` of the text.")


class SiteCapSettings(Settings):
    max_share: Annotated[
        float, about("The largest fraction of the characters that one site may have.", gt=0, le=1)
    ] = 1.0


class SiteCap(CorpusStep[SiteCapSettings, ExcessRecords], Collector):
    """Removes a random sample of the records of each site that is too large."""

    name = "site_cap"
    Settings = SiteCapSettings
    reasons = (SITE_CAP,)

    def __init__(self, settings: SiteCapSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = SiteSampling(settings.max_share, context.folding)

    @property
    def is_enabled(self) -> bool:
        return self.settings.max_share < 1

    def apply_result(self, batch: Batch, result: ExcessRecords) -> None:
        shares, limit = result.shares.round(SCORE_DECIMALS), self.settings.max_share
        detail = "the site's fraction of all characters, before any site was reduced"
        batch.remove(result.rows, SITE_CAP.name, shares, limit, detail)
        batch.counters["excess"] += len(result.rows)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        if counters["excess"]:
            return Summary()
        warning = (
            f"site_cap.max_share ({self.settings.max_share:g}) removed nothing: no site exceeds "
            "it, the records have no URL, or there are too few sites to reach it."
        )
        return Summary(warnings=[warning])
