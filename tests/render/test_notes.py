import pytest

from glassgraph.render.notes import trust
from glassgraph.schema import Fidelity, Score


def scored(sufficiency, necessity, warnings=()):
    """Each score is a pair: the rationale's and the random one's."""
    same = Score(value=1, random=1 if necessity[1] is not None else None)
    pairs = {"sufficiency": sufficiency, "necessity": necessity}
    scores = {name: Score(value=value, random=random) for name, (value, random) in pairs.items()}
    return Fidelity(
        model="m",
        node="n",
        budget=1,
        warnings=list(warnings),
        agreement=same,
        rdt_fidelity=same,
        entropy=same,
        **scores,
    )


@pytest.mark.parametrize(
    ("fidelity", "title"),
    [
        (scored((0, -0.3), (0.5, 0.5)), "Beats random"),
        (scored((0, 0), (0.5, 0.5)), "No better than random"),
        (scored((-0.6, 0), (0.5, 0.5)), "Worse than random"),
        (scored((0, -0.3), (0.1, 0.5)), "Mixed"),
        (scored((0, None), (0.5, None)), "Not compared"),
        (scored((0, -0.3), (0.5, 0.1), ["The model is at chance."]), "Take care"),
    ],
)
def test_the_line_on_trust_says_how_the_scores_stand_to_their_controls(fidelity, title):
    assert trust(fidelity).title == title
    assert trust(fidelity).is_good == (title == "Beats random")
