"""On a test server's PYTHONPATH, this adds a form of input with a loop of its own."""

from agglo_kernels.forms import FORMS
from tests.service.path_form import PATH

FORMS["path"] = PATH
