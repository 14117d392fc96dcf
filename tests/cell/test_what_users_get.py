"""Neither what the tests bring nor what they cap comes between a cell and what users get."""

import pytest
from support.library import BROKEN, GOOD, QUICKLY, TESTS_ANSWER, USES_DEP

# Each needs `packaging`, which pytest has loaded by then.
BORROWERS = {
    "on import": f"import packaging.version\n{GOOD}",
    "in a function": "def answer():\n from packaging import version\n return 42",
    "by name": "import importlib\ndef answer(): return importlib.import_module('packaging') and 42",
    "beside an import that starts like pytest's py": f"import pydoc, packaging\n{GOOD}",
    "beside a self-test": f"import packaging\ndef self_test(): import pytest\n{GOOD}",
    "pytest itself": f"import pytest\n{GOOD}",
    "its version": f"import importlib.metadata as m\nm.version('packaging')\n{GOOD}",
    "with a broken fallback": "try: import packaging\nexcept ImportError: packaging = 0\n"
    "def answer(): return packaging and 42",
}


@pytest.fixture
def app(app, index):
    index.add("helper", "1.0", "value = 42")
    app.configure("retries = 0")
    return app


def needs(app, *requirements):
    app.configure("retries = 0", f"[dependency-groups]\ntest = {list(requirements)}")


@pytest.mark.parametrize("code", BORROWERS.values(), ids=BORROWERS)
def test_a_dependency_cannot_count_on_what_pytest_brings(app, index, code):
    index.add("dep", "2.0", code)

    assert app.run("fresh").code == 1


@pytest.mark.parametrize(
    "first", ["", "import dep\n", "import packaging\n"], ids=["app", "dep", "packaging"]
)
def test_that_holds_whoever_imports_first_and_is_blamed(app, index, first):
    index.add("dep", "2.0", BORROWERS["on import"])
    app.write({"tests/conftest.py": first})
    app.lock("dep==1.0")
    app.blames = not first

    result = app.run("fresh")

    assert result.code == 1
    assert "No module named 'packaging': users lack it" in result.output
    assert [cause["first_bad"] for cause in result.report["causes"]] == ["2.0"] * app.blames


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("packaging", "import packaging\ndef use(): pass"),
        ("helper", "import helper\ndef use(): pass"),
        ("helper", "def use(): import helper"),
    ],
)
def test_a_tested_submodule_cannot_either(app, module, code):
    needs(app, "helper")
    app.write({"app/more.py": code})
    app.tests("from app import more\ndef test_more(): more.use()")

    result = app.run("fresh")

    assert result.code == 1
    assert f"No module named '{module}'" in result.output
    assert result.cell["failures"][0]["where"].startswith("app/more.py")


def test_importing_the_subject_cannot_need_an_extra(app):
    app.declare(extras={"more": ["helper"]})
    app.write({"app/__init__.py": f"import helper\n{USES_DEP}"})
    check = ("fresh", "--with", "helper", *QUICKLY)

    assert app.run(*check).code == 1
    app.configure('extras = ["more"]')
    assert app.run(*check).code == 0


def test_optional_features_may_use_what_the_tests_ask_for(app, index):
    index.add("framework", "1.0", requires=["companion"])
    index.add("companion", "1.0")
    index.add("offered", "1.0")
    needs(app, "helper", "framework", "offered")
    app.declare(extras={"more": ["offered"]})
    asks = "import importlib.util, sys\n"
    app.write(
        {
            "app/for_framework.py": "import companion\nimport framework",
            "app/__init__.py": "try: import framework\nexcept ImportError: framework = None\n"
            "if framework: from app import for_framework",
            "app/contrib/__init__.py": "import helper",
            "app/more.py": "import offered",
            "app/quick.py": "try: from helper import value\nexcept ImportError: value = None",
            "app/polite.py": "try: import helper\nexcept ImportError: raise ImportError('get it')",
            "app/asking.py": f"{asks}if importlib.util.find_spec('helper'): import helper",
            "app/peeking.py": f"{asks}if 'packaging' in sys.modules: import packaging",
            "app/looking.py": f"{asks}if importlib.util.find_spec('iniconfig'): import iniconfig",
            "app/fixtures.py": "import pluggy\nimport pytest",
        }
    )
    app.tests("""
        from app import asking, contrib, fixtures, for_framework, looking, more, peeking
        from app import polite, quick
        def test_all(): assert quick.value == asking.helper.value == 42
    """)

    assert app.run("fresh").code == 0


def test_a_warning_on_import_keeps_its_place(app, index):
    index.add("dep", "2.0", f"import warnings; warnings.warn('old', FutureWarning, 2)\n{GOOD}")
    app.write({"app/__init__.py": f"{USES_DEP}if False: import packaging"})
    app.write({"pytest.ini": "[pytest]\nfilterwarnings = error::FutureWarning:app"})

    assert app.run("fresh").errors == {"tests/test_app.py": "FutureWarning: old"}


@pytest.mark.parametrize("cap", ["plugin", "dep<2", "app[tested]"])
@pytest.mark.parametrize(("code", "status"), [(BROKEN, 1), (GOOD, 0)], ids=["broken", "working"])
def test_no_test_requirement_keeps_fresh_off_what_users_get(app, index, cap, code, status):
    index.add("dep", "2.0", code)
    index.add("plugin", "1.0", requires=["dep<2"])
    app.declare(extras={"tested": ["dep<2"]})
    app.configure('groups = "qa"', f'[dependency-groups]\nqa = ["{cap}"]')

    result = app.run("fresh", *QUICKLY)

    assert (result.code, result.versions()) == (status, ["2.0"])
    assert ("although plugin 1.0 requires dep<2" in result.output) == (cap == "plugin")


def test_a_break_behind_a_plugins_cap_is_blamed(app, index):
    index.add("plugin", "1.0", requires=["dep<2"])
    index.add("dep", "2.0", GOOD)
    app.configure('with = "plugin"')
    app.blames = True
    assert app.run("fresh", *QUICKLY).code == 0
    for version in ("2.1", "2.2"):
        index.add("dep", version, BROKEN)

    [cause] = app.run("fresh", *QUICKLY).report["causes"]

    assert (cause["last_good"], cause["first_bad"]) == ("2.0", "2.1")


def test_a_plugin_that_cannot_bear_what_users_get_is_inconclusive(app, index):
    index.add("dep", "1.1", f"{GOOD}\nold = 1")
    index.add("dep", "2.0", GOOD)
    index.add("plugin", "1.0", "from dep import old", requires=["dep<2"])
    needs(app, "plugin")
    app.tests(f"import plugin\n{TESTS_ANSWER}")

    result = app.run("fresh")

    assert (result.code, result.codes) == (3, {"tests-need-other-version"})
    assert "plugin 1.0 requires dep<2" in result.output


def test_only_the_command_line_may_choose_another_version(app, index):
    index.add("dep", "2.0", BROKEN)
    app.configure('with = "dep<2"')

    by_setting, by_flag = app.run("fresh", *QUICKLY), app.run("fresh", "--with", "dep<2", *QUICKLY)

    assert (by_setting.code, by_flag.code) == (1, 0)
    assert "--with holds dep at 1.0; users get 2.0" in by_flag.output


def test_a_module_with_test_in_its_name_counts_if_its_library_imports_it(app, index):
    files = {"dep/t_test.py": "import packaging"}
    index.add("dep", "2.0", f"from . import t_test\n{GOOD}", files=files)

    assert app.run("fresh").code == 1


def test_a_dependency_cannot_borrow_in_the_subjects_thread(app, index):
    index.add("dep", "2.0", "def answer():\n import packaging\n return 42")
    pool = "from concurrent.futures import ThreadPoolExecutor as Pool"
    call = "def answer(): return Pool().submit(dep.answer).result()"
    app.write({"app/__init__.py": f"import dep\n{pool}\n{call}"})

    assert app.run("fresh").code == 1


def test_a_dependency_cannot_newly_need_what_the_tests_import_too(app, index):
    index.add("dep", "2.0", "def answer():\n import helper\n return helper.value")
    needs(app, "helper")
    app.lock("dep==1.0")
    app.tests(f"import helper\n{TESTS_ANSWER}")

    assert app.run("fresh").code == 1
    app.lock("dep==2.0")  # Nothing now shows that the import is not for the tests' sake.
    assert app.run("fresh").code == 0


@pytest.mark.parametrize("reason", ["extra", "folder"])
def test_no_optional_feature_excuses_a_dependency_that_cannot_be_imported(app, index, reason):
    index.add("dep", "2.0", f"import helper\n{GOOD}")
    needs(app, "helper")
    module = "core" if reason == "extra" else "backends"
    app.declare(extras={"more": ["helper"]} if reason == "extra" else None)
    app.write({"app/__init__.py": "", f"app/{module}.py": USES_DEP})
    app.tests(f"from app.{module} import answer\ndef test_answer(): assert answer() == 42")

    assert app.run("fresh").code == 1


OPTIONAL = {
    "a stand-in that raises": """
        try:
            from helper import value
            def more(): return value
        except ImportError:
            def more(): raise RuntimeError("install app[more]")
    """,
    "other errors are passed on": """
        try:
            import helper
        except ImportError as error:
            if error.name != "helper":
                raise
        def more(): return helper.value
    """,
    "a shared function": """
        import importlib
        def optional(name, required=False):
            try:
                return importlib.import_module(name)
            except ImportError:
                if required:
                    raise
        helper = optional("helper")
        def more(): return helper.value
    """,
}


@pytest.mark.parametrize("code", OPTIONAL.values(), ids=OPTIONAL)
def test_the_main_module_may_try_to_import_an_extra(app, code):
    needs(app, "helper")
    app.declare(extras={"more": ["helper"]})
    app.write({"app/__init__.py": code})
    app.tests("import app\ndef test_more(): assert app.more() == 42")

    assert app.run("fresh").code == 0


@pytest.mark.parametrize("ending", ["raise", "raise RuntimeError('get it')"])
def test_an_error_that_is_passed_on_after_all_is_red(app, ending):
    needs(app, "helper")
    handler = f"except ImportError:\n  if required: {ending}"
    code = f"def load(required):\n try: import helper\n {handler}\nload(True)\n{USES_DEP}"
    app.write({"app/__init__.py": code})

    assert app.run("fresh", *QUICKLY).code == 1


def test_a_dependency_may_try_to_import_what_the_tests_ask_for(app, index):
    index.add("dep", "2.0", OPTIONAL["a stand-in that raises"] + f"\n        {GOOD}")
    needs(app, "helper")
    app.tests(f"{TESTS_ANSWER}def test_more(): assert app.dep.more() == 42")

    assert app.run("fresh").code == 0


def test_an_integration_may_use_what_its_framework_brings_in_any_file(app, index):
    index.add("framework", "1.0", requires=["helper"])
    needs(app, "framework")
    app.write(
        {
            "app/contrib/framework/__init__.py": "import framework\nfrom .tools import value",
            "app/contrib/framework/tools.py": "from helper import value",
        }
    )
    app.tests("from app.contrib.framework import value\ndef test_it(): assert value == 42")

    assert app.run("fresh").code == 0


def test_the_subject_may_load_the_plugins_that_it_finds(app, index):
    index.add("app_colours", "1.0", "value = 42")
    index.listings["app-colours"] = index.listings["app_colours"]
    needs(app, "app-colours")
    found = "(m.name for m in pkgutil.iter_modules() if m.name.startswith('app_'))"
    loads = f"def plugins(): return [importlib.import_module(n).value for n in {found}]"
    app.write({"app/__init__.py": f"import importlib, pkgutil\n{loads}"})
    app.tests("import app\ndef test_plugins(): assert app.plugins() == [42]")

    assert app.run("fresh").code == 0


def test_a_function_that_imports_can_be_sent_to_another_process(app):
    app.tests("""
        import app, importlib.util
        from concurrent.futures import ProcessPoolExecutor
        def test_it():
            with ProcessPoolExecutor(1) as pool:
                assert pool.submit(importlib.util.find_spec, "absent").result() is None
    """)

    assert app.run("fresh").code == 0


def test_a_fixture_that_cannot_bear_what_users_get_is_not_red(app, index):
    index.add("dep", "1.1", f"{GOOD}\nold = 42")
    index.add("dep", "2.0", GOOD)
    mocks = "import dep\ndef patch(): dep.answer = lambda: dep.old"
    index.add("plugin", "1.0", mocks, requires=["dep<2"])
    needs(app, "plugin")
    app.tests(f"import plugin\nplugin.patch()\n{TESTS_ANSWER}")

    assert app.run("fresh").code == 3


@pytest.mark.parametrize(("code", "status"), [(BROKEN, 1), (GOOD, 0)], ids=["broken", "working"])
def test_a_cap_in_a_dependencys_extra_for_tests_is_overruled(app, index, code, status):
    index.add("inner", "1.0", GOOD)
    index.add("inner", "2.0", code)
    extras = {"tested": ["inner<2"]}
    index.add("dep", "2.0", "from inner import answer", requires=["inner"], extras=extras)
    app.configure('retries = 0\nwith = "dep[tested]"')

    assert app.run("fresh", *QUICKLY).code == status


def test_a_module_of_the_subject_that_is_named_like_a_test_borrows_nothing(app):
    app.write({"app/__init__.py": "from .test_client import answer", "app/test_client.py": GOOD})

    assert app.run("fresh").code == 0


def test_a_failed_import_has_the_traceback_that_it_has_outside_a_cell(app):
    code = """
        def answer(name="absent"):
            try:
                __import__(name)
            except ImportError as error:
                return 0 if error.__traceback__.tb_next else 42
    """
    app.write({"app/__init__.py": code})

    assert app.run("fresh").code == 0
