"""A molecule beside an edited one."""

from collections.abc import Callable

from glassgraph.schema import Explanation, WhatIf
from glassgraph.schema.molecules import fragment_changes


def molecule_what_if(before: Explanation, explain_edited: Callable[..., Explanation]) -> WhatIf:
    """Compare two molecules' verdicts and, for a model of substructures, their fragments.

    Args:
        before: Explains the first molecule.
        explain_edited: Explains the second, and takes the keyword `label`.
    """
    after = explain_edited()
    compared = after
    if before.explains and after.explains and before.explains.label != after.explains.label:
        # Contributions to two different classes cannot be set against each other.
        compared = explain_edited(label=before.explains.label)
    fragments = []
    if before.molecule and compared.molecule:
        fragments = fragment_changes(before.molecule, compared.molecule)
    changed = after.prediction.label != before.prediction.label
    return WhatIf(before=before, after=after, changed=changed, warnings=after.warnings, fragments=fragments)
