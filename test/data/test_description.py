import pytest
import scenes

from sphere_rpn_core import InputError
from sphere_rpn_core.classes import Traits, default_traits
from sphere_rpn_core.data.folder import Folder, write_sample


@pytest.fixture
def described(tmp_path):
    write_sample(tmp_path / "scan.ply", scenes.view().thinned(0.5))

    def read(text, encoding="utf-8"):
        (tmp_path / "dataset.yaml").write_text(text, encoding)
        return Folder(tmp_path)

    return read


@pytest.mark.parametrize("name", ["no", "Yes", "off", "true", "null", "1.10", "007", "2024-01-31"])
def test_a_class_has_the_name_that_was_typed(described, name):
    assert described(f"classes: [floor, {name}]").object_classes == (name,)
    assert described(f"classes: {{3: {name}, 4: chair}}\nbackground: [{name}]").background_classes == (name,)
    assert described(f"classes: [{name}]\ntraits:\n  {name}: {{moves: yes}}").traits == {name: Traits(moves=True)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_stated_traits_change_those_that_the_name_suggests(described, encoding):
    text = "classes: [glass door, cart, chair]\ntraits:\n  Glass_Door: {passable: false}\n  cart: {max_width: 1}\n"
    assert described(text, encoding).traits == {
        "glass door": Traits(stands_on_floor=True, same_upside_down=True),
        "cart": Traits(max_width=1),
        "chair": default_traits("chair"),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clases: [chair]", "unknown key 'clases'"),
        ("classes: chair", "needs `classes`"),
        ("classes: {1: }", "needs `classes`"),
        ("classes: [wall]", "no class of objects"),
        ("format: 3", "has format 3"),
        ("classes:\n  1: chair\n  1: table", "line 3 repeats the key '1'"),
        ("{classes: [chair], background: 5}", "unknown class '5'"),
        ("{classes: [chair], background: Chair}", "no class of objects"),
        ("{classes: [], background: [wall]}", "needs `classes`"),
        ("classes: [chair]\nfloor: 0,5", "a number in `floor`"),
        ("{classes: [chair], up: 3}", "three numbers in `up`"),
        ("a: [", "not valid YAML"),
        ("classes: [2020-13-45]", "not valid YAML"),
        ("{classes: [cart], traits: [moves]}", "`traits` by class"),
        ("{classes: [cart], traits: {carts: {moves: true}}}", "unknown class 'carts'"),
        ("{classes: [cart], traits: {cart: {move: true}}}", "unknown key 'move'"),
        ("{classes: [cart], traits: {cart: {moves: sometimes}}}", "true or false in `moves`"),
        ("{classes: [cart], traits: {cart: {max_width: 80 cm}}}", "metres in `max_width`"),
    ],
)
def test_mistakes_in_a_description_are_named(described, text, cause):
    with pytest.raises(InputError, match=cause):
        described(text)
