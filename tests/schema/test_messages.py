"""One message, as each interface words it."""

import pickle
import shlex

import pytest

from glassgraph.data.questions import ask
from glassgraph.errors import InputError
from glassgraph.schema.messages import as_message, note, remedy
from glassgraph.schema.options import OPTIONS, ReadOptions
from glassgraph_server.cli.reading_flags import as_flag
from glassgraph_ui.panels.guesses import in_page_words

CAUSE = "'--id `label` {0}' repeats."


def test_each_interface_spells_the_options_and_leaves_the_users_text_alone():
    remedies = remedy("Choose another", "id"), remedy("Keep them apart", "same_ids", False)
    error = pickle.loads(pickle.dumps(InputError(CAUSE, *remedies)))
    assert str(error) == f"{CAUSE} Choose another with `id`. Keep them apart with `same_ids=False`."
    assert error.worded(as_flag) == f"{CAUSE} Choose another with --id. Keep them apart with --separate-ids."
    assert in_page_words(error.messages[0]).startswith(f"{CAUSE} Choose another with “Id”.")
    warning = pickle.loads(pickle.dumps(note(CAUSE, *remedies)))
    assert (warning, as_message(warning)) == (str(error), error.messages[0])


def test_a_question_lists_its_exact_answers():
    error = pickle.loads(pickle.dumps(ask("Which?", "features", {"a b": "the first", "-1": ""})))
    assert error.worded(as_flag) == "Which? Answer with --feature 'a b' (the first) or --feature=-1."
    assert str(error) == "Which? Answer with `features='a b'` (the first) or `features='-1'`."
    assert ReadOptions(features="a b").features == ["a b"]


@pytest.mark.parametrize("value", ["", "it's", "$(id); `id`", "Zürich Süd"])
def test_a_flag_can_be_pasted_into_a_shell(value):
    assert shlex.split(as_flag("ignore", value)) == ["--ignore", value]


def test_a_flag_holds_no_control_character():
    assert as_flag("ignore", "a'\x1b\n") == r"--ignore $'a\'\x1b\n'"


def test_every_option_has_a_flag_with_help_and_a_control():
    assert list(OPTIONS) == list(ReadOptions.model_fields)
    assert all(field.description for field in ReadOptions.model_fields.values())
