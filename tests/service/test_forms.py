"""Input that is not one dense array reaches a loop of its own, through every interface."""

import os
from pathlib import Path

import numpy as np
import pytest

import agglo
from agglo_kernels.forms import FORMS
from agglo_kernels.prepare.intake import Structured
from tests.servers import ServerProcess
from tests.service.path_form import PATH

HERE = Path(__file__).parent
LINE = Structured("path", (3, 1), {"order": np.int32([2, 0, 1]), "gaps": np.array([5.0, 1.0])})


def test_a_new_form_passes_from_intake_to_its_loop(monkeypatch, tmp_path):
    monkeypatch.setitem(FORMS, "path", PATH)
    folders = [HERE / "forms", HERE.parent.parent, *filter(None, [os.environ.get("PYTHONPATH")])]
    with (
        ServerProcess(tmp_path, env={"PYTHONPATH": os.pathsep.join(map(str, folders))}) as server,
        agglo.Client(server.address) as client,
    ):
        for call in (
            agglo.cluster,
            client.cluster,
            lambda *a, **k: client.submit(*a, **k).result(),
        ):
            tree = call(LINE, "single", weights=[2, 1, 1])
            assert tree.linkage.tolist() == [[0, 1, 2, 2], [2, 3, 10, 3]]
            assert tree.algorithm == ("path",)
        with pytest.raises(agglo.InputError, match="an order and gaps"):
            client.cluster(LINE._replace(arrays={"gaps": np.ones(2)}))


def test_an_unknown_form_is_refused(api):
    with pytest.raises(agglo.InputError, match="unknown form of input 'path'"):
        api.cluster(LINE)
