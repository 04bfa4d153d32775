"""How an upload is read: the reader's question if it has one, the label, the counts, and each column's use."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from dash import html
from dash.development.base_component import Component

from glassgraph.schema import ColumnSample, Database, Inspection, Preview, Reading, counted
from glassgraph.schema.messages import Message, Question
from glassgraph_ui.panels import guesses
from glassgraph_ui.panels.controls import NEW_UPLOAD, command
from glassgraph_ui.panels.database import schema_panel
from glassgraph_ui.panels.forecast import cut_offs
from glassgraph_ui.panels.guesses import Correction
from glassgraph_ui.panels.parts import aria, class_tag, folded, notice
from glassgraph_ui.panels.question_form import question_form

_MOST_COLUMNS = 60
_MOST_CLASSES = 14
_MOST_CANDIDATES = 12
_LONGEST_EXAMPLE = 24
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_SPLIT_TITLES = {"train": "to train on", "val": "to validate", "test": "to test"}
_NODE_ROLE_TITLES = {
    "id": "id",
    "name": "display name",
    "split": "split",
    "smiles": "molecule",
    "label": "label, to predict",
}
_EDGE_ROLE_TITLES = {"source": "source", "target": "target", "ground_truth": "ground truth"}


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
    if inspection is None:
        columns = {column.name: column for column in [*preview.node_columns, *preview.edge_columns]}
        if schema is not None and guesses.data_kind(preview) != "database":
            schema = html.Div([html.Small("If these are a database's tables, choose the one to predict:"), schema])
        listed = _column_table("Column", list(columns.values()), {})
        return [*_obstacles(preview, corrections), question_form(preview), schema, listed]
    reading = inspection.reading or Reading()
    kind = guesses.data_kind(preview)
    form = question_form(preview)
    headline = None
    if reading.forecast:
        headline = cut_offs(reading.forecast)
    elif form is None or inspection.label or reading.label_candidates:
        headline = _label(inspection, is_guessed=not corrections.get("label"))
    return [
        *_obstacles(preview, corrections),
        html.Small("Until you choose, what follows assumes the first answers.") if preview.questions else None,
        headline,
        form,
        _counts(inspection, preview.database),
        _text_offer(reading, corrections),
        schema,
        _remarks(inspection, corrections),
        _column_table("Node column" if kind == "graph" else "Column", preview.node_columns, _node_column_uses(reading)),
        _column_table("Edge column", preview.edge_columns, _edge_column_uses(reading)),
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


def _label(inspection: Inspection, is_guessed: bool) -> Component:
    """Name the column that is predicted, or else ask for one."""
    if inspection.label is None:
        return _label_question(inspection)
    kind = f"one of {len(inspection.classes):,} classes" if inspection.classes else "a number"
    headline = html.H1(["Predicts ", html.Mark(inspection.label), f", {kind}"], id="label-read")
    origin = "This column is a guess at the label. Choose another under “Predict”."
    return html.Div([headline, html.Small(origin) if is_guessed else None, _class_members(inspection.classes)])


def _label_question(inspection: Inspection) -> Component:
    candidates = inspection.reading.label_candidates if inspection.reading else []
    if not candidates:
        return notice(
            "There is no label to predict. Choose a column under “Predict”, or add a table of nodes.", "error"
        )
    answers = [guesses.correction_button(column, "label", column) for column in candidates[:_MOST_CANDIDATES]]
    return _choice("Which column is the label, to be predicted?", answers)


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


def _node_column_uses(reading: Reading) -> dict[str, str]:
    uses = {column: f"not used: {reason}" for column, reason in reading.unused.items()}
    uses |= dict.fromkeys(reading.carried, "kept, and never read")
    if (group := reading.roles.get("group")) in reading.unused:
        uses[group] = "keeps rows together in the split"
    uses |= _role_uses(reading, _NODE_ROLE_TITLES)
    for encoder in reading.encoders:
        role = uses.get(encoder.column)
        uses[encoder.column] = f"{role}; {encoder.description}" if role else encoder.description
    if reading.database:
        keys = [key for key in reading.database.keys if key.table == reading.database.table]
        uses |= {key.column: f"key to {key.target}" for key in keys}
    return uses


def _edge_column_uses(reading: Reading) -> dict[str, str]:
    uses = {part.name: f"not used: {part.reason}" for part in reading.left_out if part.kind == "edge column"}
    uses |= {encoder.column: f"{encoder.description}, totalled" for encoder in reading.edge_encoders}
    return uses | _role_uses(reading, _EDGE_ROLE_TITLES)


def _role_uses(reading: Reading, titles: Mapping[str, str]) -> dict[str, str]:
    return {column: titles[role] for role, column in reading.roles.items() if role in titles}


def _column_table(title: str, columns: Sequence[ColumnSample], uses: Mapping[str, str]) -> Component | None:
    if not columns:
        return None
    listed = list(columns)
    caption = None
    if len(columns) > _MOST_COLUMNS:
        # The last column stays, since that is where a wide table tends to have its label.
        listed = [*columns[: _MOST_COLUMNS - 1], columns[-1]]
        caption = html.Caption(f"and {counted(len(columns) - _MOST_COLUMNS, 'more column')}")

    titles = [title, "Read as", "Examples"] if uses else [title, "Examples"]
    rows = []
    for column in listed:
        cells = [html.Td(column.name)]
        if uses:
            cells.append(html.Td(uses.get(column.name, "not used")))
        cells.append(html.Td(html.Div([_example(text) for text in column.examples], className="examples")))
        rows.append(html.Tr(cells))
    head = html.Thead(html.Tr([html.Th(text) for text in titles]))
    return html.Table([caption, head, html.Tbody(rows)], className="columns")


def _example(text: str) -> Component:
    """A long text is cut short. A long number is abbreviated instead, since its beginning is another number."""
    if len(text) <= _LONGEST_EXAMPLE:
        return html.Span(text)
    if _NUMBER.fullmatch(text):
        return html.Span(f"≈ {Decimal(text):.6g}", title=text)
    if not any(character.isalpha() for character in text):
        return html.Span(text)
    return html.Span(f"{text[:_LONGEST_EXAMPLE]}…", title=text)
