"""The commands that ask a checkpoint: one for each of the `QUESTIONS`, of which a few can also write files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from glassgraph.errors import InputError
from glassgraph_server.arguments import BUDGET, WHICH_VERDICTS
from glassgraph_server.cli.asking import Asked, Command, asking
from glassgraph_server.cli.options import Json, RayAddress
from glassgraph_server.questions import QUESTIONS, Question

Every = Annotated[bool, typer.Option("--all", help="A row with the verdict and the reasons of every node or graph.")]
Html = Annotated[bool, typer.Option("--html", help="A report in one file: to --out, or a name after it.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .json, .csv, .graphml, .svg or .html file; with --all, also .parquet."),
]

_SECONDS_BETWEEN_LINES = 10
_OF_A_RATIONALE = {"node", "budget", "smallest", "label", "versus"}


def commands() -> dict[str, Command]:
    """Return the commands, by name."""
    plain = {question.command: _plain(question) for question in QUESTIONS.values()}
    with_files = explain, predict, patterns, audit, threshold, drift, export, info
    return plain | {command.__name__: command for command in with_files}


def _plain(question: Question) -> Command:
    def command(asked: Asked, as_json: Json = False) -> None:
        _print_answer(question, asked, as_json)

    command.__doc__ = question.summary
    return asking(question.arguments)(command)


def _print_answer(question: Question, asked: Asked, as_json: bool) -> None:
    from glassgraph_server.cli import printing

    model = asked.load()
    printing.answer(model, question.ask(model, question.keywords(model, asked.given)), as_json)


@asking([*QUESTIONS["explain"].arguments, *WHICH_VERDICTS])
def explain(
    asked: Asked,
    as_json: Json = False,
    every: Every = False,
    out: Out = None,
    as_html: Html = False,
    ray_address: RayAddress = None,
) -> None:
    """Say why the model predicts what it does for one item, or for all."""
    from glassgraph_server.cli import printing

    if every:
        if as_html or asked.given.keys() - {"budget", "smallest", "include_dropped", "as_of", "keep", "awaiting"}:
            raise InputError("--all explains every prediction as a table, and stands in place of an id.")
        _explain_all(asked, ray_address, out, "json" if as_json else None)
        return
    if ray_address or asked.given.keys() & {"keep", "awaiting"}:
        raise InputError("--keep, --awaiting and --ray-address go with --all.")
    out = _report_file(asked, out, as_html)

    model = asked.load()
    keywords = QUESTIONS["explain"].keywords(model, asked.given)
    rationale = {name: value for name, value in keywords.items() if name in _OF_A_RATIONALE}
    form = _form(out, as_json, as_html)
    if form is None:
        path = model.budget_path(keywords["node"])
        printing.explanation(model.info, model.explain(**keywords), model.fidelity(**rationale), path)
    elif form == "json":
        _emit([model.explain(**keywords).model_dump_json(indent=2), "\n"], out)
    else:
        _emit([model.explain_as(form, **rationale)], out)


@asking(QUESTIONS["predict"].arguments)
def predict(
    asked: Asked,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Ends in .csv, .parquet or .json.")] = None,
    as_json: Json = False,
) -> None:
    """A row for each item: id, prediction, and p_<class> for each class."""
    from glassgraph.render.files import write_table

    if out is None:
        _print_answer(QUESTIONS["predict"], asked, as_json)
        return
    model = asked.load()
    table = model.predict(**asked.given)
    write_table(out, [table], "json" if as_json else None)
    typer.echo(f"Wrote {len(table):,} predictions to {out}")


@asking(QUESTIONS["audit"].arguments)
def audit(
    asked: Asked,
    as_json: Json = False,
    as_html: Html = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .json or .html file.")] = None,
) -> None:
    """Check the model: its rationales, its calibration, plain models, groups and leaks."""
    from glassgraph_server.cli import printing

    out = _report_file(asked, out, as_html)
    form = _form(out, as_json, as_html)
    if form not in (None, "json", "html"):
        raise InputError(f"An audit is written as .json or .html, not as {form!r}.")
    model = asked.load(carry=[asked.given["by"]] if "by" in asked.given else [])
    if form == "html":
        _emit([model.audit_report(**asked.given)], out)
    elif form == "json":
        _emit([model.audit(**asked.given).model_dump_json(indent=2), "\n"], out)
    else:
        printing.audit(model.audit(**asked.given))


@asking([BUDGET])
def patterns(asked: Asked, as_json: Json = False) -> None:
    """What the model goes by in general, and the items that fit no pattern."""
    from glassgraph_server.cli import printing

    model = asked.load()
    printing.answer(model, model.patterns(**asked.given, progress=None), as_json)


@asking([BUDGET])
def export(asked: Asked, out: Annotated[Path, typer.Option(help="Ends in .csv, .graphml, .gexf or .json.")]) -> None:
    """Write the graph that a budget retains."""
    edges = asked.load().export(out, **asked.given)
    typer.echo(f"Wrote {edges:,} retained directed edges to {out}")


@asking([])
def info(asked: Asked, as_json: Json = False) -> None:
    """Capabilities, budget range, test scores and provenance."""
    typer.echo(asked.load().info.model_dump_json(indent=2))


@asking([])
def drift(asked: Asked, as_json: Json = False) -> None:
    """Say how a newer snapshot differs from the training data."""
    if not asked.data:
        raise InputError("Give the newer snapshot's files with --data.")
    _print_answer(QUESTIONS["drift"], asked, as_json)


@asking(QUESTIONS["threshold"].arguments)
def threshold(
    asked: Asked,
    save: Annotated[bool, typer.Option("--save", help="Decide by it from now on.")] = False,
    as_json: Json = False,
) -> None:
    """Show the decision threshold, or choose another. With --data, the alerts are counted on that snapshot."""
    from glassgraph.storage import checkpoint
    from glassgraph_server.cli import printing

    folder = checkpoint.locate(asked.model)
    if save and folder.parent == checkpoint.shipped_folder():
        raise InputError(f"{asked.model} is shipped with glassgraph, so it is not changed. Use a copy of {folder}.")
    model = asked.load()
    chosen = model.threshold(**asked.given)
    if save:
        checkpoint.replace_manifest(folder, model.trained.with_threshold(chosen.threshold).manifest, model.manifest)
        chosen.in_use = True
    printing.answer(model, chosen, as_json)


def _report_file(asked: Asked, out: Path | None, as_html: bool) -> Path | None:
    """Return the file to write: that of `--out`, or one whose name follows `--html`."""
    if as_html and asked.more and not out and asked.more[-1].lower().endswith((".html", ".htm")):
        return Path(asked.more.pop())
    return out


def _form(out: Path | None, as_json: bool, as_html: bool) -> str | None:
    """Return the format that is asked for, or None for text in the terminal."""
    if as_html:
        return "html"
    if as_json:
        return "json"
    return None if out is None else out.suffix.lower().removeprefix(".")


def _explain_all(asked: Asked, ray_address: str | None, out: Path | None, form: str | None) -> None:
    from glassgraph.cluster import explained_blocks
    from glassgraph.render import files
    from glassgraph.runtime.progress import reporting
    from glassgraph_server.cli import printing

    model = asked.load(carry=asked.given.get("keep", ()))
    options = {name: value for name, value in asked.given.items() if name != "include_dropped"}
    with reporting(None if out else False, printing.progress_lines(_SECONDS_BETWEEN_LINES)) as report:
        blocks = explained_blocks(model, address=ray_address, report=report, **options)
        if out is None:
            _emit(files.table_pieces(blocks, form or "csv"), None)
            return
        files.write_table(out, blocks, form)
    typer.echo(f"Wrote {out}", err=True)


def _emit(pieces: Iterable[str], out: Path | None) -> None:
    from glassgraph.render.files import write_text

    if out is None:
        for piece in pieces:
            typer.echo(piece, nl=False)
        return
    write_text(out, pieces)
    typer.echo(f"Wrote {out}", err=True)
