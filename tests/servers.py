import pytest

import agglo


@pytest.fixture(params=["embedded"])
def api(request):
    return agglo
