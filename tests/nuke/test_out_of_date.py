import shutil

import cleanplate_nuke
import nuke
import pytest
from cleanplate_nuke import status
from cleanplate_nuke.host import add, child, set_knobs

from cleanplate.engine.models import shipped


@pytest.fixture
def comp(comp, engine_here):
    """Processed, below a Group that holds a node with a link to a NoOp."""
    comp.control = add("NoOp", name="Control")
    comp.control.addKnob(nuke.Double_Knob("gain"))
    comp.group = add("Group")
    with comp.group:
        comp.inner = add("Expression", add("Input"), expr0="r")
        add("Output", comp.inner)
    comp.group.setInput(0, comp.plate)
    comp.roto = add("Roto", comp.matte, curves="{{{v x3f99999a}\n  {f 0}}}")
    comp.connect(plate=add("Expression", comp.group, expr1="g + Control.gain"), matte=comp.roto)
    set_knobs(comp.node, frames="1003", source_frames="1002-1003")
    assert status(comp.node) == "not processed"
    cleanplate_nuke.process(comp.node)
    return comp


def test_each_change_shows_and_goes_when_it_is_undone(comp):
    changes = [
        (comp.node["grow"], 1),
        (comp.node["invert"], True),
        (comp.node["matte_channel"], "rgba.red"),
        (comp.roto["curves"], "{{{v x3f99999a}\n  {f 1}}}"),
        (comp.inner["expr0"], "r * 2"),
        (comp.control["gain"], 0.5),
        (comp.group["disable"], True),
        (comp.plate["raw"], True),
        (nuke.root()["floatLut"], "sRGB"),
    ]
    for knob, value in changes:
        before = knob.value()
        knob.setValue(value)
        assert status(comp.node) == "out of date", knob.name()
        assert comp.node["label"].value() == "v001 (1003) OUT OF DATE"
        knob.setValue(before)
        assert status(comp.node) == "up to date", knob.name()
    comp.connect(holdout=comp.matte)
    assert status(comp.node) == "out of date"


def test_a_frame_rendered_again_on_disk_shows(comp):
    comp.read("plate", {1002: comp.plates[1001]}, "RGB")
    assert status(comp.node) == "out of date"


def test_new_weights_under_the_same_name_show(comp, tmp_path):
    weights = shutil.copy(shipped("asfn"), tmp_path / "weights.safetensors")
    set_knobs(comp.node, asfn_weights=str(weights))
    cleanplate_nuke.process(comp.node)
    assert "out of date" not in status(comp.node)
    weights.write_bytes(b"trained again")
    assert "out of date" in status(comp.node)


def test_tidying_the_script_changes_nothing(comp):
    set_knobs(comp.plate, label="hero plate", xpos=40, selected=True, tile_color=255)
    set_knobs(comp.roto, toolbox="{selectAll {\n  { selectAll str 1 }\n} }")
    set_knobs(comp.node, view_mode="confidence", device="cpu")
    set_knobs(nuke.root(), proxy=True)
    for node in (comp.plate, comp.node):
        node.setName("Renamed")
    comp.connect(matte=add("Dot", comp.roto))
    add("Expression", comp.node, expr0="0")
    nuke.frame(1005)
    assert status(comp.node) == "up to date"
    assert comp.node["label"].value() == "v001 (1003)\nview: confidence"


def test_a_node_below_another_follows_what_that_one_has_loaded(comp):
    with add("Group") as outer:
        below = cleanplate_nuke.create(plate=add("Input"), matte=add("Input"))
    outer.setInput(0, comp.node)
    outer.setInput(1, comp.matte)
    set_knobs(below, frames="1003", source_frames="1003")
    cleanplate_nuke.process(below)
    set_knobs(comp.node, grow=1)
    assert status(below) == "up to date"
    cleanplate_nuke.process(comp.node)
    assert status(below) == "out of date"
    assert "Group2.CleanPlate1/v001" in child(below, "version_read")["file"].value()
