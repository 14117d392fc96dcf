"""What is quoted from real changelogs. The labels are model-labelled."""

import pytest

from canary.blame.changes import with_changes
from canary.model.report import Cause
from canary.resolve import indexes
from canary.resolve.releases import Releases

pytestmark = pytest.mark.incident

# The package with its last good and first bad release, the error, and how the quote starts.
BREAKS = """
pillow 9.5.0 10.0.0
AttributeError: 'FreeTypeFont' object has no attribute 'getsize'
Removed | Use instead: `FreeTypeFont.getsize()` and

urllib3 1.26.20 2.0.0
AttributeError: 'HTTPResponse' object has no attribute 'strict'

numpy 1.26.4 2.0.0
ValueError: numpy.dtype size changed, may indicate binary incompatibility.

requests 2.31.0 2.32.0
InvalidURL: Not supported URL scheme http+docker

setuptools 77.0.3 78.0.1
InvalidConfigError: Invalid dash-separated key 'description-file'

django 3.2.25 4.0
ModuleNotFoundError: No module named 'pytz'

werkzeug 2.3.8 3.0.0
ImportError: cannot import name 'url_quote' from 'werkzeug.urls'

itsdangerous 2.0.1 2.1.0
ImportError: cannot import name 'json' from 'itsdangerous'
Remove previously deprecated code: `import

jinja2 3.0.3 3.1.0
ImportError: cannot import name 'escape' from 'jinja2'
`Markup` and `escape` should be imported from

werkzeug 2.0.3 2.1.0
ImportError: cannot import name 'BaseResponse' from 'werkzeug.wrappers'

httpx 0.27.2 0.28.0
TypeError: Client.__init__() got an unexpected keyword argument 'proxies'
The deprecated `proxies` argument has now been

pytest 7.4.4 8.0.0
AttributeError: 'Package' object has no attribute 'obj'

aiosqlite 0.21.0 0.22.0
timed out after 12 s

packaging 24.2 24.1
InvalidDistribution: unrecognized or malformed field 'license-file'
PEP 639: Implement License-Expression and

markupsafe 2.0.1 2.1.0
ImportError: cannot import name 'soft_unicode' from 'markupsafe'
Remove `soft_unicode`, which was previously deprecated. Use

httpx 0.27.2 0.28.0
TypeError: AsyncClient.__init__() got an unexpected keyword argument 'app'
The deprecated `app` argument has now been

django 4.2.30 5.0
ImportError: cannot import name 'utc' from 'django.utils.timezone'
The `django.utils.timezone.utc` alias to

django 3.2.25 4.0
ImportError: cannot import name 'url' from 'django.conf.urls'
`django.conf.urls.url()` is

pillow 9.5.0 10.0.0
AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'
Removed | Use instead: `Image.ANTIALIAS` | `Image.LANCZOS`

numpy 1.26.4 2.0.0
AttributeError: `np.float_` was removed in the NumPy 2.0 release. Use `np.float64` instead.
Alias `np.float_` has been removed. Use `np.float64`

click 8.0.4 8.1.0
ImportError: cannot import name '_unicodefun' from 'click'

click 8.1.8 8.2.0
TypeError: CliRunner.__init__() got an unexpected keyword argument 'mix_stderr'
Removes the `mix_stderr` parameter in

packaging 21.3 22.0
ImportError: cannot import name 'LegacyVersion' from 'packaging.version'

importlib-metadata 4.13.0 5.0.0
AttributeError: 'EntryPoints' object has no attribute 'get'

urllib3 1.26.20 2.0.0
TypeError: Retry.__init__() got an unexpected keyword argument 'method_whitelist'
Removed deprecated `Retry` options `method_whitelist`,

flask 2.2.5 2.3.0
AttributeError: 'Flask' object has no attribute 'before_first_request'
The `app.before_first_request` and

pyyaml 5.4.1 6.0
TypeError: load() missing 1 required positional argument: 'Loader'
always require `Loader` arg to

marshmallow 3.26.1 4.0.0
TypeError: Field.__init__() got an unexpected keyword argument 'missing'
`default` and `missing` parameters, which were replaced by

werkzeug 2.0.3 2.1.0
ImportError: cannot import name 'safe_str_cmp' from 'werkzeug.security'
Remove the `pbkdf2_hex`, `pbkdf2_bin`, and `safe_str_cmp`

bcrypt 4.0.1 4.1.1
AttributeError: module 'bcrypt' has no attribute '__about__'

markdown 3.3.7 3.4
TypeError: TocExtension.extendMarkdown() missing 1 required positional argument: 'md_globals'
In addition, the `md_globals` parameter of

pyjwt 1.7.1 2.0.0
AttributeError: 'str' object has no attribute 'decode'

lxml 5.1.1 5.2.0
ImportError: lxml.html.clean module is now a separate project lxml_html_clean.
LP#1958539: The `lxml.html.clean` implementation suffered

pydantic 1.10.22 2.0
PydanticImportError: `BaseSettings` has been moved to the `pydantic-settings` package.

sqlalchemy 1.4.54 2.0.0
AttributeError: 'Engine' object has no attribute 'execute'

networkx 2.8.8 3.0
AttributeError: module 'networkx' has no attribute 'from_numpy_matrix'
Remove to_numpy_matrix & from_numpy_matrix

flask 2.3.3 3.0.0
ImportError: cannot import name '_request_ctx_stack' from 'flask'

jinja2 3.0.3 3.1.0
ImportError: cannot import name 'contextfilter' from 'jinja2'
`contextfilter` and `contextfunction` are replaced by

emoji 1.7.0 2.0.0
AttributeError: module 'emoji' has no attribute 'UNICODE_EMOJI'

mistune 0.8.4 2.0.0
AttributeError: module 'mistune' has no attribute 'BlockGrammar'

pymongo 3.13.0 4.0
AttributeError: 'Cursor' object has no attribute 'count'
Removed

werkzeug 3.0.6 3.1.0
AttributeError: module 'werkzeug' has no attribute '__version__'

click 8.1.8 8.2.0
TypeError: Parameter.make_metavar() missing 1 required positional argument: 'ctx'

anyio 3.7.1 4.0.0
AttributeError: module 'anyio' has no attribute 'start_blocking_portal'

pyopenssl 24.2.1 24.3.0
AttributeError: module 'OpenSSL.crypto' has no attribute 'sign'
Removed the deprecated `OpenSSL.crypto.sign` and

wtforms 2.3.3 3.0.0
ImportError: cannot import name 'TextField' from 'wtforms'

pytest 7.4.4 8.0.0
TypeError: exceptions must be derived from Warning, not <class 'NoneType'>

websockets 13.1 14.0
TypeError: BaseEventLoop.create_connection() got an unexpected keyword argument 'extra_headers'

cachetools 4.2.4 5.0.0
ModuleNotFoundError: No module named 'cachetools.ttl'
Remove deprecated submodules (breaking change): `from
"""


@pytest.mark.parametrize("case", BREAKS.strip().split("\n\n"), ids=lambda case: case.split("\n")[0])
def test_the_right_line_or_none(case, tmp_path, cache, monkeypatch):
    monkeypatch.setenv("CANARY_CACHE_DIR", str(cache))
    releases, error, *expected = case.splitlines()
    package, good, bad = releases.split()
    cause = Cause(
        package=package, last_good=good, first_bad=bad, tests=(), error=error, where=None, lanes=()
    )

    [found] = with_changes(Releases(indexes.discover(tmp_path, [])), [cause])

    assert found.compare
    assert len(found.changelog) == len(expected)
    assert all(map(str.startswith, found.changelog, expected))
