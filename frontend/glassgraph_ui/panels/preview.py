"""How an upload is read: the reader's question if it has one, the label, the counts, and each column's use."""

from collections.abc import Mapping, Sequence
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import Database, Inspection, Preview, Reading
from glassgraph.schema.messages import Message, Question
from glassgraph_ui.panels import guesses
from glassgraph_ui.panels.columns import column_table, column_tables
from glassgraph_ui.panels.controls import NEW_UPLOAD, command
from glassgraph_ui.panels.database import schema_panel
from glassgraph_ui.panels.forecast import cut_offs
from glassgraph_ui.panels.guesses import Correction, DataKind
from glassgraph_ui.panels.parts import aria, class_tag, folded, notice
from glassgraph_ui.panels.question_form import question_form

_MOST_CLASSES = 14
_MOST_CANDIDATES = 12
_SPLIT_TITLES = {"train": "to train on", "val": "to validate", "test": "to test"}


def welcome(read_only: bool) -> Component:
    """Say what can be uploaded, while no upload is open."""
    look: Any = {"className": "primary", "disabled": read_only}
    samples = [
        html.Pre("id,age,plan,label\nA17,31,basic,stayed\nA18,54,plus,left"),
        html.Pre("source,target\nA17,A18\nA18,A42"),
    ]
    return html.Div(
        [
            html.H1("Explain a graph of your own"),
            html.P(
                "Upload a table of nodes and a table of edges, one graph file, molecules, or a database. "
                "Predict a label of the nodes or of the edges, or which pairs are linked. "
                "You will see how it is read, can correct that, and train with one click."
            ),
            html.Div(samples, className="samples"),
            html.P(
                "Tables: CSV, TSV, text, xlsx or Parquet. Graphs: GraphML, GML, GEXF, JSON, SIF, Pajek, Matrix Market, "
                "npz, or a set in TU layout. Molecules: a table of SMILES, or SDF. "
                "Databases: a SQLite or DuckDB file, or several tables with keys. Any of them may be zipped. "
                "The files stay on the machine that runs glassgraph.",
                className="muted",
            ),
            command("Try the example tables", "POST", "uploads/example", then=NEW_UPLOAD, **look),
        ],
        className="welcome",
    )


def preview_panel(preview: Preview, corrections: Mapping[str, Correction]) -> list[Any]:
    """Draw a preview that was made with these corrections."""
    schema = None
    if preview.database:
        schema = schema_panel(preview.database, guesses.read_options(corrections))
    inspection = preview.inspection
    kind = guesses.data_kind(preview, corrections)
    if inspection is None:
        columns = {column.name: column for column in [*preview.node_columns, *preview.edge_columns]}
        if schema is not None and kind != "database":
            schema = html.Div([html.Small("If these are a database's tables, choose the one to predict:"), schema])
        listed = column_table("Column", list(columns.values()), {})
        return [*_obstacles(preview, corrections), question_form(preview), schema, listed]
    reading = inspection.reading or Reading()
    form = None if reading.pairs else question_form(preview)
    headline = None
    if reading.forecast:
        headline = cut_offs(reading.forecast)
    elif kind == "links":
        headline = html.H1("Predicts which pairs of nodes are linked", id="label-read")
    elif inspection.label:
        headline = _label(inspection, inspection.label, kind, is_guessed=not corrections.get("label"))
    elif form is None or reading.label_candidates or kind == "graph":
        headline = _label_question(reading, kind)
    return [
        *_obstacles(preview, corrections),
        html.Small("Until you choose, what follows assumes the first answers.") if preview.questions else None,
        headline,
        form,
        _counts(inspection, preview.database),
        _text_offer(reading, corrections),
        schema,
        _remarks(inspection, corrections),
        *column_tables(preview, reading),
    ]


def _obstacles(preview: Preview, corrections: Mapping[str, Correction]) -> list[Component]:
    """Show each of the reader's questions as a choice, or else what stopped it."""
    if preview.problem and not preview.questions:
        parts = _with_buttons(preview.refusal or Message(text=preview.problem), corrections)
        return [html.P(parts, className="notice error", role="alert")]
    return [_question(question, corrections) for question in preview.questions]


def _question(question: Question, corrections: Mapping[str, Correction]) -> Component:
    buttons = []
    for answer in question.candidates:
        if answer.value is not None:
            text = answer.description or guesses.answer_label(answer.option, answer.value)
            buttons.append(guesses.answer_button(text, answer.option, answer.value, corrections))
    return _choice(question.text if buttons else guesses.in_page_words(question), buttons)


def _with_buttons(message: Message, corrections: Mapping[str, Correction]) -> list[Any]:
    """Word a message. An answer with a value is a button, and one without names its control."""
    to_choose = [answer for answer in message.candidates if answer.value is None]
    buttons = [
        guesses.answer_button(answer.description, answer.option, answer.value, corrections, className="chip action")
        for answer in message.candidates
        if answer.value is not None and answer.option in guesses.CONTROLS
    ]
    return [*folded(guesses.in_page_words(Message(text=message.text, candidates=to_choose))), " ", *buttons]


def _choice(text: str, answers: Sequence[Component]) -> Component:
    parts = [html.P(text), html.Div(answers, className="answers")]
    return html.Div(parts, className="question", role="group", **aria(label="A question about your data"))


def _label(inspection: Inspection, label: str, kind: DataKind, is_guessed: bool) -> Component:
    whose = " of each edge" if kind == "edges" else ""
    what = f"one of {len(inspection.classes):,} classes" if inspection.classes else "a number"
    headline = html.H1(["Predicts ", html.Mark(label), f"{whose}, {what}"], id="label-read")
    origin = "This column is a guess at the label. Choose another under “Predict”."
    return html.Div([headline, html.Small(origin) if is_guessed else None, _class_members(inspection.classes)])


def _label_question(reading: Reading, kind: DataKind) -> Component | None:
    columns = reading.label_candidates[:_MOST_CANDIDATES]
    answers = [guesses.correction_button(column, "label", column) for column in columns]
    if kind == "graph":
        if reading.edge_encoders:
            answers.append(guesses.correction_button("A column of the edges", "items", "edges"))
        answers.append(guesses.correction_button("Which pairs are linked", "items", "links"))
    if columns:
        return _choice("Which column is the label, to be predicted?", answers)
    if answers:
        return _choice("The nodes have no label. Add a table of nodes with one, or predict:", answers)
    return notice("There is no label to predict. Choose a column under “Predict”.", "error")


def _remarks(inspection: Inspection, corrections: Mapping[str, Correction]) -> Component | None:
    """List the reader's warnings, but for those which only repeat the headline or the question above."""
    repeats = (f"{inspection.label!r} is taken as the label.", "There is no label.")
    remarks = {message.text: message for message in inspection.messages if message.text not in repeats}
    if not remarks:
        return None
    items = [html.Li(_with_buttons(message, corrections)) for message in remarks.values()]
    return html.Ul(items, className="notice warning remarks")


def _class_members(members: Mapping[str, int]) -> Component:
    classes = list(members)
    tags = [
        html.Span([class_tag(name, classes), html.Span(f"{members[name]:,}", className="muted")], className="tag")
        for name in classes[:_MOST_CLASSES]
    ]
    if len(classes) > _MOST_CLASSES:
        tags.append(html.Span(f"and {len(classes) - _MOST_CLASSES:,} more"))
    return html.Div(tags, className="chips members")


def _counts(inspection: Inspection, database: Database | None) -> Component:
    counts: dict[str, int | None] = {}
    if inspection.reading and "smiles" in inspection.reading.roles:
        counts["molecules"] = inspection.graphs or 0
    elif database is None:
        counts["graphs"] = inspection.graphs
        counts["nodes"] = inspection.nodes
        counts["directed edges" if inspection.directed else "undirected edges"] = inspection.edges
    else:
        counts["rows"] = inspection.nodes
        if not database.dated:
            counts["links"] = inspection.edges
    # A molecule's features are counted only in training, when its substructures are found.
    if "molecules" not in counts:
        counts["feature" if len(inspection.features) == 1 else "features"] = len(inspection.features)
    if inspection.task:
        counts |= {_SPLIT_TITLES[part]: rows for part, rows in inspection.split.items()}
    known = {title: count for title, count in counts.items() if count is not None}
    figures = [html.Div([html.Strong(f"{count:,}"), html.Small(title)]) for title, count in known.items()]
    return html.Div(figures, className="figures")


def _text_offer(reading: Reading, corrections: Mapping[str, Correction]) -> Component | None:
    """Offer the columns of free text that are not used yet."""
    columns = [part.name for part in reading.left_out if part.option == "text"]
    if not columns:
        return None
    buttons = [
        guesses.answer_button(f"Use {column}", "text", column, corrections, className="chip action")
        for column in columns[:_MOST_CANDIDATES]
    ]
    return html.Div([html.Span("Free text can be read as words:"), *buttons], className="chips offer")
