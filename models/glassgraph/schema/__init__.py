"""Result types, shared by Python, `--json`, REST and the pages. Nothing here imports torch.

Every public name of the modules below is one of this package's, so that no list of them has to be kept.
"""
# ruff: noqa: F403

from glassgraph.schema.audit import *
from glassgraph.schema.changes import *
from glassgraph.schema.databases import *
from glassgraph.schema.evidence import *
from glassgraph.schema.explanation import *
from glassgraph.schema.features import *
from glassgraph.schema.forecasts import *
from glassgraph.schema.jobs import *
from glassgraph.schema.messages import *
from glassgraph.schema.models import *
from glassgraph.schema.molecules import *
from glassgraph.schema.monitoring import *
from glassgraph.schema.options import *
from glassgraph.schema.pairs import *
from glassgraph.schema.patterns import *
from glassgraph.schema.rationale import *
from glassgraph.schema.reading import *
from glassgraph.schema.scoreboard import *
from glassgraph.schema.scores import *
from glassgraph.schema.tables import *
from glassgraph.schema.vocabulary import *
from glassgraph.schema.wording import *
