"""What scenarios import. The fixtures `pair` and `unpaired` are in conftest.py.

    def test_power_cut(pair):
        notices = pair.mark()
        with Load() as load:
            pair.a.power_off()
            notices.expect(pair.b, "3904 3904; 3906 3597 3902", allow="3576 3594")
            load.wait_progress()
            load.assert_nothing_lost()
        pair.a.power_on()
        pair.wait_normal(QM, primary=pair.a)
"""

from mqlab.base import LabError
from mqlab.remote import Unreachable

from .baseline import FLOATING, PORT, QM
from .load import Ack, Load
from .node import Node, Notice
from .notices import Mark
from .pair import Pair, wait_normal
from .waiting import holds_for, wait_for

__all__ = ["Ack", "FLOATING", "LabError", "Load", "Mark", "Node", "Notice", "PORT", "Pair", "QM",
           "Unreachable", "holds_for", "wait_for", "wait_normal"]
