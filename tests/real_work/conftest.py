import pytest

from tests import ledger

KINDS = [("mapselect-l", True), ("mapselect-g", True), ("gnamrff", True), ("mapselect-g", False), ("gnamrff", False)]


@pytest.fixture(scope="package", params=KINDS, ids=str)
def model(request):
    """Each family on a small ledger, directed and not."""
    return ledger.trained(*request.param)
