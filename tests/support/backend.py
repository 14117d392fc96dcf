"""A build backend without requirements, copied into each test project and sdist."""

import base64
import fnmatch
import hashlib
import json
import zipfile
from pathlib import Path


def write_wheel(target, name, version, files, metadata=(), tag="py3-none-any"):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
    files = {path.replace("{info}", info): content for path, content in files.items()}
    files.setdefault(f"{info}/METADATA", "\n".join(lines) + "\n")
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    record = [f"{info}/RECORD,,"]
    with zipfile.ZipFile(target, "w") as wheel:
        for path, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
            record.append(f"{path},sha256={digest.decode()},{len(data)}")
            wheel.writestr(zipfile.ZipInfo(path), data)
        wheel.writestr(zipfile.ZipInfo(f"{info}/RECORD"), "\n".join(record) + "\n")


def get_requires_for_build_wheel(config_settings=None):
    return json.loads(Path("recipe.json").read_text()).get("asks_for", [])


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    recipe = json.loads(Path("recipe.json").read_text())
    exec(recipe.get("before", ""))
    # As setuptools does.
    Path("build-litter").write_text("")
    home = Path(recipe.get("home", "."))
    paths = (path for pattern in recipe["ship"] for path in home.glob(pattern) if path.is_file())
    files = {path.relative_to(home).as_posix(): path.read_bytes() for path in paths}
    for pattern in recipe.get("omit", ()):
        files = {path: data for path, data in files.items() if not fnmatch.fnmatch(path, pattern)}
    filename = f"{recipe['name']}-{recipe['version']}-py3-none-any.whl"
    target = Path(wheel_directory, filename)
    write_wheel(target, recipe["name"], recipe["version"], files, recipe["metadata"])
    return filename
