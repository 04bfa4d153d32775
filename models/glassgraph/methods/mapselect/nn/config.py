"""The settings that MapSelect shares with its baselines."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Scope = Literal["local", "global"]

FROM_RECIPE = ("reads_degrees", "hard_mask", "standard_scores")
"""What a recipe makes of the network. A trained one goes by these alone, and not by the recipe's name."""
MOST_LAYERS = 4
_USUAL_LAYERS = 2


class AttentionConfig(BaseModel):
    """The settings of the classifier, of its training and of the budget."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    scope: Scope = Field(description="A budget per node (local) or for the whole graph (global).")
    recipe: str
    reads_degrees: bool = Field(False, description="The classifier reads degrees and totals from the whole graph.")
    hard_mask: bool = Field(True, description="An edge is served whole or not at all.")
    standard_scores: bool = Field(True, description="The selector's scores are standardised, unlike the paper's.")
    budget: float = Field(ge=0, description="The default budget; `paper` also trains at it.")
    choose_budget: bool = Field(True, description="Replace `budget` by the smallest that does well on validation.")
    misread_budgets: tuple[float, ...] = Field((), description="Those at which the judge failed in training.")
    relative: bool = Field(False, description="For a local budget: a share of each node's edges, not a count.")
    layers: int | None = Field(
        None,
        ge=1,
        le=MOST_LAYERS,
        description="The depth. Left out, `sealed` chooses it on validation, and the other recipes take 2.",
    )
    counting: bool | None = Field(
        None,
        description="Each layer also adds up and counts the retained edges. Left out, `sealed` chooses on validation.",
    )
    heads: int = Field(8, ge=1, le=64, description="Attention heads in a hidden layer.")
    width: int = Field(8, ge=1, le=1024, description="Channels per head.")
    epochs: int = Field(200, ge=1, description="Training steps of the classifier.")
    patience: int = Field(100, ge=1, description="Stop after this many steps without a better validation score.")
    learning_rate: float = Field(0.01, gt=0)
    muon: bool = Field(False, description="Hidden matrices follow Muon, which learns shapes in fewer steps than Adam.")
    weight_decay: float = Field(5e-4, ge=0)
    dropout: float = Field(0.6, ge=0, lt=1)
    root: bool = Field(False, description="A skip weight from each node to itself, in every layer.")
    structure: bool = Field(
        False,
        description="Give the model each node's degree as features. Under `sealed`, only the selector gets them.",
    )
    selector_width: int = Field(16, ge=1, le=1024)
    both_ways: bool = Field(True, description="On a directed graph: evidence also flows against an edge.")
    robust: bool = Field(False, description="Draw in heavy tails, and hold new values within the known range.")
    balance: float = Field(0, ge=0, le=1, description="Class weights: 0 for none, 1 for classes of equal weight.")
    background: str | None = Field(
        None,
        description="The class that a node without evidence gets, so that it needs no rationale. None: the commonest.",
    )
    lasso: float = Field(0, ge=0, description="A penalty that switches off the inputs that say little.")
    batch_size: int = Field(0, ge=0, description="Nodes in a step, with sampled neighbours. 0 takes all, exactly.")
    fanout: int = Field(10, ge=1, description="With `batch_size`: the most edges that are sampled for a node.")
    keep_self_loops: bool = Field(True, description="If false, self-loops compete for the budget.")

    @property
    def share(self) -> bool:
        """Whether the budget is a share of edges, and not a count."""
        return self.scope == "global" or self.relative

    @property
    def depth(self) -> int:
        """The number of layers that a classifier is built with."""
        return self.layers or _USUAL_LAYERS

    @model_validator(mode="after")
    def _budget_fits_its_unit(self) -> Self:
        if self.share and self.budget > 1:
            raise ValueError("budget is a share of the edges here, so it must lie between 0 and 1")
        if not self.share and not float(self.budget).is_integer():
            raise ValueError("budget is a whole number of edges per node; for a share, set relative=true")
        return self
