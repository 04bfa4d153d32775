"""What a model reads, what it is held to, and whether a column gives the label away."""

from glassgraph.analysis.audit.verdicts import decided
from glassgraph.graph import Graph
from glassgraph.graph.cells import column_groups
from glassgraph.graph.names import some
from glassgraph.schema import ModelInfo, counted
from glassgraph.schema.audit import Check

_MOST_NAMED = 60


def reads(info: ModelInfo, training: Graph) -> list[str]:
    """Say what a model reads of its `training` graph, and which columns it does not."""
    columns = list(dict.fromkeys(group.column for group in column_groups(training) if group.features))
    sentences = []
    if training.smiles:
        sentences.append("It reads each molecule's atoms and bonds.")
    elif columns:
        sentences.append(f"It is given {counted(len(columns), 'column')}: {some(columns, _MOST_NAMED)}.")
    if training.num_edges and info.hops:
        sentences.append(f"It reads along edges, up to {counted(info.hops, 'step')} away.")
    if info.config.get("neighbour_labels"):
        sentences.append("It reads the training labels of the nodes nearby.")
    if training.carried:
        sentences.append(f"Stored, and never read: {some(list(training.carried), _MOST_NAMED)}.")
    if training.reading and training.reading.unused:
        sentences.append(f"Left out: {some(list(training.reading.unused), _MOST_NAMED)}.")
    return sentences


def constraints(info: ModelInfo) -> list[str]:
    """Say which columns are held to a direction."""
    data = info.data
    score = f"the score of {data.positive or data.classes[-1]}" if data.classes else f"the predicted {data.target}"
    return [
        f"More of {column!r} never {verb} {score}."
        for setting, verb in (("increasing", "lowers"), ("decreasing", "raises"))
        for column in info.config.get(setting, ())
    ]


def leaks_check(training: Graph, tested: int) -> Check:
    """Look for a column of the `training` graph that alone tells the label, and say what was taken on trust."""
    from glassgraph.data.tables.leaks import leak_questions

    if training.unit == "link":
        return decided(
            "leaks", 0, True, tested, "No pair is read with its own link, and none is scored with a test link."
        )
    reading = training.reading
    if reading is None or not (reading.encoders or reading.edge_encoders):
        return Check(name="leaks", text="Not checked: the model reads no column of a table of yours.")
    database = reading.database
    if database and database.forecast and not (database.known or database.can_leak):
        # A column that tells such a label is a good forecast, and no leak.
        return decided("leaks", 0, True, tested, "The label comes from rows after a cut-off, and no feature does.")
    findings = [question.text for question in leak_questions(training, allowed=())]
    sentences = findings or ["No column alone tells the label almost perfectly."]
    if findings:
        sentences = [*findings, "Such a column is read only because it was vouched for, or is dated before the label."]
    if database:
        if database.known:
            sentences.append(f"Vouched for as never changed: {some(database.known, _MOST_NAMED)}.")
        if database.can_leak:
            sentences.append(f"Read without regard to time: {some(database.can_leak, _MOST_NAMED)}.")
    return decided("leaks", len(findings), not findings, tested, " ".join(sentences))
