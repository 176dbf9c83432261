"""`install()` and `litejit exec`, each time in a fresh process."""

import os
import subprocess
import sys
import textwrap

import pytest

WITHOUT_LITERT = """
import importlib.machinery, sys
class Hiding(importlib.machinery.PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in ("ai_edge_litert", "tflite_runtime", "tensorflow") else super().find_spec(name, path)
sys.meta_path[sys.meta_path.index(importlib.machinery.PathFinder)] = Hiding
"""
TENSORFLOW = {
    "tensorflow/__init__.py": "from tensorflow._api.v2 import lite\nkeras = 'real'",
    "tensorflow/_api/__init__.py": "",
    "tensorflow/_api/v2/__init__.py": "",
    "tensorflow/_api/v2/lite/__init__.py": """
        from tensorflow._api.v2.lite import experimental
        from tensorflow.lite.python.interpreter import Interpreter
        class TFLiteConverter:
            interpreter = Interpreter
    """,
    "tensorflow/_api/v2/lite/experimental.py": """
        from tensorflow.lite.python.interpreter import OpResolverType, load_delegate
        Analyzer = 'real'
    """,
    "tensorflow/lite/__init__.py": "",
    "tensorflow/lite/python/__init__.py": "",
    "tensorflow/lite/python/interpreter.py": "Interpreter = OpResolverType = load_delegate = 'real'",
}
"""Laid out as TensorFlow is: `tf.lite` is another module than the folder tensorflow/lite."""
EXEC = ("-c", "import sys, litejit.cli; sys.exit(litejit.cli.main())", "exec")


@pytest.fixture
def python(tmp_path):
    def run(*arguments, files=(), status=0):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert result.returncode == status, result.stderr
        return result

    return run


def check(python, code, before="", files=()):
    python("main.py", files={"main.py": f"{before}\nimport litejit\n{textwrap.dedent(code)}", **dict(files)})


def test_is_never_implicit(python):
    code = """
        import sys
        assert "litejit.compat" not in sys.modules
        litejit.install, litejit.CompiledModel, litejit.TensorBuffer, litejit.load_delegate
        from importlib.util import find_spec
        assert not any(map(find_spec, ["tflite_runtime", "ai_edge_litert", "tensorflow"]))
    """
    check(python, code, WITHOUT_LITERT)


def test_every_spelling_with_nothing_installed(python):
    code = """
        from importlib.util import find_spec
        litejit.install()
        litejit.install()
        names = "tflite_runtime.interpreter ai_edge_litert.interpreter tensorflow.lite.experimental".split()
        assert all(find_spec(name.split(".")[0]) and find_spec(name) for name in names)
        import tensorflow as tf
        assert tf.lite.experimental.load_delegate is litejit.load_delegate
        assert tf.lite.experimental.OpResolverType is litejit.OpResolverType
        import tflite_runtime.interpreter as a, tensorflow.lite as b
        from ai_edge_litert import interpreter as c
        from tensorflow import lite as d
        from tensorflow.lite.python import interpreter as e
        assert all(module.Interpreter is litejit.Interpreter for module in (a, b, c, d, e, tf.lite))
        assert issubclass(a.InterpreterWithCustomOps, litejit.Interpreter)
        assert all(map(find_spec, names))
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator
        assert CompiledModel is litejit.CompiledModel
        assert not hasattr(tf, "keras") and not find_spec("tensorflow.keras")
    """
    check(python, code, WITHOUT_LITERT, {"tensorflow/left_behind.txt": ""})


def test_module_that_probes_for_tensorflow_does_not_find_it(python):
    guarded = "try:\n    import tensorflow as tf\nexcept ImportError:\n    tf = None\n"
    files = {"probing.py": guarded, "using.py": guarded + "Interpreter = tf.lite.Interpreter"}
    code = """
        litejit.install()
        import probing, using
        assert probing.tf is None and using.Interpreter is litejit.Interpreter
    """
    check(python, code, WITHOUT_LITERT, files)


@pytest.mark.parametrize("before", ["", "import tensorflow"])
def test_only_the_interpreter_of_tensorflow_is_replaced(python, before):
    code = """
        litejit.install()
        import importlib.util
        assert importlib.util.find_spec("tensorflow").origin.endswith("__init__.py")
        from tensorflow.lite.python.interpreter import Interpreter
        import tensorflow as tf
        assert tf.lite.Interpreter is Interpreter is litejit.Interpreter
        assert tf.lite.experimental.load_delegate is litejit.load_delegate
        assert tf.keras == tf.lite.experimental.Analyzer == tf.lite.TFLiteConverter.interpreter == "real"
    """
    check(python, code, before, TENSORFLOW)


@pytest.mark.parametrize("before", ["", "import ai_edge_litert.interpreter, ai_edge_litert.compiled_model"])
def test_other_modules_of_litert_keep_working(python, before):
    code = """
        litejit.install()
        import ai_edge_litert.interpreter
        from ai_edge_litert import compiled_model, options, schema_py_generated
        assert ai_edge_litert.interpreter.Interpreter is litejit.Interpreter
        assert compiled_model.CompiledModel is litejit.CompiledModel
        assert schema_py_generated.BuiltinOperator.CONV_2D == 3 and options.QualcommOptions
    """
    check(python, code, before)


def test_exec_runs_a_script_as_python_does(python):
    script = """
        import sys, beside
        from tflite_runtime.interpreter import Interpreter
        print(__name__, sys.argv, Interpreter.__module__.split(".")[0])
        sys.exit(7)
    """
    files = {"app/go.py": script, "app/beside.py": ""}
    result = python(*EXEC, "app/go.py", "--help", "-m", "--", "a b", files=files, status=7)
    assert result.stdout == "__main__ ['app/go.py', '--help', '-m', '--', 'a b'] litejit\n"


def test_exec_runs_a_module(python):
    files = {"app/__main__.py": "import sys, tflite_runtime.interpreter; print(sys.argv[1:])"}
    assert python(*EXEC, "-m", "app", "-x", files=files).stdout == "['-x']\n"


def test_exec_shows_the_scripts_traceback_and_one_line_for_a_missing_script(python):
    lines = python(*EXEC, "go.py", files={"go.py": "int('x')"}, status=1).stderr.splitlines()
    assert "go.py" in lines[1] and lines[-1].startswith("ValueError")
    [line] = python(*EXEC, "missing.py", status=1).stderr.splitlines()
    assert "missing.py" in line


@pytest.mark.parametrize("method", ["spawn", "forkserver"][: 2 if os.name == "posix" else 1])
def test_exec_reaches_child_processes(python, method):
    script = f"""
        import concurrent.futures, multiprocessing
        from ai_edge_litert.interpreter import Interpreter
        def owner():
            return Interpreter.__module__.split(".")[0]
        if __name__ == "__main__":
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("{method}")) as pool:
                print(pool.submit(owner).result())
    """
    assert python(*EXEC, "go.py", files={"go.py": script}).stdout == "litejit\n"


def test_basic_pitch_hears_concert_a(python):
    code = """
        import sys
        import numpy as np, soundfile
        litejit.install()
        from basic_pitch.inference import predict
        soundfile.write("tone.wav", 0.5 * np.sin(2 * np.pi * 440 * np.arange(44100) / 22050), 22050)
        _, midi, _ = predict("tone.wav")
        [note] = midi.instruments[0].notes
        assert note.pitch == 69 and note.end - note.start > 1.8
        assert "litejit.runtime.session" in sys.modules and "ai_edge_litert" not in sys.modules
    """
    check(python, code, "import os; os.environ.pop('LITEJIT_TARGET', None)")
