"""The declared schema agrees with the classes that LiteRT generates from the real one."""

import inspect
import re

import flatbuffers
import pytest
from ai_edge_litert import schema_py_generated as generated
from support.options import members, squash

from litejit.format import schema
from litejit.format.tables import Allowance, read_root

STORED_AS = {"bool": "Bool", "byte": "Int8", "ubyte": "Uint8", "ushort": "Uint16", "int": "Int32", "uint": "Uint32"}
STORED_AS |= {"long": "Int64", "ulong": "Uint64", "float": "Float32"}
STORED_AS |= {name: STORED_AS[kind] for name, (kind, _) in schema.ENUMS.items()}
OPTIONS = (schema.UNIONS["BuiltinOptions"] + schema.UNIONS["BuiltinOptions2"]).split()
ENUMS = {name: values for name, (_, values) in schema.ENUMS.items()}
ENUMS |= {name: f"NONE {tables}" for name, tables in schema.UNIONS.items()}
ENUMS["BuiltinOperator"] = schema.BUILTIN_OPERATORS


class SlotRecorder:
    """Stands in for a flatbuffers.Builder, to learn how a generated function writes its field."""

    def __getattr__(self, method):
        return lambda slot, _, default: vars(self).update(seen=(slot, method[len("Prepend") : -len("Slot")], default))


def generated_fields(table):
    """By squashed name: the slot, stored type and default of a field, and the source of its accessor."""
    fields = {}
    for function, add in vars(generated).items():
        if function.startswith(f"{table}Add"):
            name, recorder = function.removeprefix(f"{table}Add"), SlotRecorder()
            add(recorder, 0)
            fields[squash(name)] = recorder.seen, inspect.getsource(getattr(getattr(generated, table), name))
    return fields


@pytest.mark.parametrize("name", ENUMS)
def test_enum_values(name):
    assert {value: index for index, value in enumerate(ENUMS[name].split())} == members(getattr(generated, name))


@pytest.mark.parametrize("table", sorted({*schema.TABLES, *OPTIONS}))
def test_table_fields(table):
    fields = generated_fields(table)
    for slot, name, kind, default in schema.fields_of(table):
        written, accessor = fields.pop(squash(name))
        assert written == (slot, STORED_AS.get(kind, "UOffsetTRelative"), default), name
        element = "ubyte" if kind in ("bytes", "view") else kind.strip("[]{}")
        assert ("_tab.Vector(" in accessor) == (element != kind), name
        if element in STORED_AS:
            assert re.search(rf"Get\(flatbuffers.number_types.{STORED_AS[element]}Flags", accessor), name
        else:
            call = "String" if kind == "string" else "Union" if kind in schema.UNIONS else element
            assert re.search(rf"\b{call}\(", accessor), name
    skipped = set() if table in OPTIONS else {slot for (slot, _, _), _ in fields.values()}
    assert len(fields) == len(skipped) <= schema.TABLES.get(table, "").split().count("-")


def test_enum_vectors_and_wide_scalars():
    options = generated.StablehloConvolutionOptionsT(
        windowReversal=[True, False], precisionConfig=[2, 0], featureGroupCount=-(2**40), padding=[2**40]
    )
    builder = flatbuffers.Builder()
    builder.Finish(options.Pack(builder))
    table = read_root(bytes(builder.Output()), "StablehloConvolutionOptions", Allowance(1000).spend)
    assert (table["window_reversal"], table["precision_config"]) == ((True, False), ("HIGHEST", "DEFAULT"))
    assert (table["feature_group_count"], table["padding"], table["lhs_dilation"]) == (-(2**40), (2**40,), ())
