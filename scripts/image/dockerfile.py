"""Follow the Dockerfile's steps under bubblewrap, and weigh the image. `make image` runs this.

As in Docker, each step writes a layer, which is kept until that step or an earlier one changes.
A bare Debian root stands in for both base images.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from string import Template

CHECKOUT = Path(__file__).resolve().parents[2]
LAYERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "glassgraph-image"
MAX_BYTES = 1.8e9
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
# Root keeps only these, which Docker leaves it too.
CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "SETGID", "SETUID")

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Image:
    """A stage of the Dockerfile after some of its steps. The first layer is the Debian root."""

    layers: tuple[Path, ...]
    variables: Mapping[str, str] = field(default_factory=lambda: {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    arguments: Mapping[str, str] = field(default_factory=dict)
    shell: Sequence[str] = ("/bin/sh", "-c")
    user: str = "root"
    workdir: PurePosixPath = field(default_factory=lambda: PurePosixPath("/"))

    def overlay(self) -> list[str | Path]:
        """Return bubblewrap's options that stack the layers."""
        return [word for layer in self.layers for word in ("--overlay-src", layer)]

    def sandboxed(self, command: Words, options: Words = (), root: Words = ("--tmp-overlay", "/")) -> list[str | Path]:
        """Return the command line that runs a command in this image, as its user.

        Args:
            command: The program in the image, and its arguments.
            options: Further options of bubblewrap, such as mounts.
            root: The option that says where writes go. By default they are thrown away.
        """
        lookup: Words = ["bwrap", *self.overlay(), "--tmp-overlay", "/", "getent", "passwd", self.user]
        _, _, uid, gid, _, home, _ = subprocess.check_output(lookup, text=True).split(":")
        line: list[str | Path] = ["bwrap", *self.overlay(), *root, "--unshare-pid", "--die-with-parent", "--clearenv"]
        line += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
        line += ["--ro-bind", "/sys", "/sys", "--dir", str(self.workdir), "--chdir", str(self.workdir)]
        line += ["--cap-drop", "ALL"]
        for capability in CAPABILITIES:
            line += ["--cap-add", f"CAP_{capability}"]
        for name, value in {"HOME": home, **self.variables}.items():
            line += ["--setenv", name, value]
        return [*line, *options, "setpriv", "--reuid", uid, "--regid", gid, "--init-groups", *command]

    def after(self, command: Words, options: Words = (), reads: object = None) -> "Image":
        """Return this image with a layer for what a command writes, which is made only if it is not there yet.

        Args:
            command: The program in the image, and its arguments.
            options: Further options of bubblewrap, such as mounts.
            reads: Stands for whatever the command reads from outside the image.
        """
        layer = LAYERS / hashlib.sha256(repr((self, command, reads)).encode()).hexdigest()[:16]
        if not layer.exists():
            unfinished = emptied(LAYERS / "unfinished")
            root: Words = ["--overlay", unfinished, emptied(LAYERS / "overlay"), "/"]
            if subprocess.run(self.sandboxed(command, options, root)).returncode:
                sys.exit("That step failed.")
            unfinished.rename(layer)
        return replace(self, layers=(*self.layers, layer))


def emptied(folder: Path) -> Path:
    """Return the folder, with nothing in it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def lines(name: str) -> Iterator[str]:
    """Yield the lines of a file of the checkout, without comments, and with continued lines joined."""
    text = re.sub(r"(?m)^\s*#.*\n", "", (CHECKOUT / name).read_text())
    yield from filter(None, map(str.strip, text.replace("\\\n", "").splitlines()))


def base(name: str) -> Image:
    """Return what stands in for a base image."""
    debian = LAYERS / "debian"
    if not debian.exists():
        unfinished = emptied(LAYERS / "unfinished")
        bootstrap: Words = ["debootstrap", "--variant=minbase", "bookworm", unfinished]
        subprocess.run(bootstrap, check=True, stdout=subprocess.DEVNULL)
        unfinished.rename(debian)
    if name == "debian:bookworm-slim":
        return Image((debian,))
    if not re.fullmatch(r"mambaorg/micromamba:.*-debian12-slim", name):
        sys.exit(f"Nothing stands in for the base image {name}.")
    micromamba = shutil.which("micromamba") or sys.exit("Put micromamba on PATH: the Dockerfile's first stage runs it.")
    return Image((debian,)).after(["cp", "/mnt/micromamba", "/usr/bin"], ["--ro-bind", micromamba, "/mnt/micromamba"])


def run(image: Image, script: str) -> Image:
    """Follow RUN, with the way to the network that this computer has."""
    options = ["--setenv", "PIP_CERT", CERTIFICATES]
    for path in (CERTIFICATES, "/etc/resolv.conf", "/etc/hosts"):
        options += ["--ro-bind", path, path]
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    for name, value in {**proxies, **image.arguments}.items():
        options += ["--setenv", name, value]
    return image.after([*image.shell, script], options)


def copy(image: Image, sources: Sequence[str], target: str) -> Image:
    """Follow COPY from the checkout, less what .dockerignore names."""
    patterns = list(lines(".dockerignore"))
    if any(pattern.startswith("!") for pattern in patterns):
        sys.exit("Exceptions in .dockerignore are not followed.")
    ignored = {path for pattern in patterns for path in CHECKOUT.glob(pattern)}
    context = emptied(LAYERS / "context")
    for source in (CHECKOUT / name for name in sources):
        if ignored & {source, *source.parents}:
            sys.exit(f".dockerignore hides {source}.")
        if source.is_dir():
            shutil.copytree(
                source,
                context,
                ignore=lambda folder, names: [name for name in names if Path(folder, name) in ignored],
                dirs_exist_ok=True,
            )
        else:
            shutil.copy2(source, context)
    digests = {
        path: hashlib.sha256(path.read_bytes()).digest() for path in sorted(context.rglob("*")) if path.is_file()
    }
    return copy_folder(image, "/mnt", target, ["--ro-bind", context, "/mnt"], digests)


def copy_folder(image: Image, source: str, target: str, mount: Words, reads: object) -> Image:
    """Copy what a mounted folder holds into the image. Root does that, whoever the image's user is."""
    command = ["sh", "-c", 'mkdir -p "$1" && cp -a "$0/." "$1"', source, target]
    return replace(image, layers=replace(image, user="root").after(command, mount, reads).layers)


def follow(image: Image, line: str, stages: Mapping[str, Image]) -> Image:
    """Return the image after one line of the Dockerfile. Any form that is not known here is refused."""
    instruction, rest = line.split(maxsplit=1)
    if instruction == "RUN" and not rest.startswith(("--", "[")):
        return run(image, rest)
    if instruction == "SHELL":
        return replace(image, shell=json.loads(rest))
    known = {**image.arguments, **image.variables}
    match [instruction, *(Template(word).substitute(known) for word in shlex.split(rest))]:
        case ["ARG", pair] if "=" in pair:
            return replace(image, arguments={**image.arguments, **dict([pair.split("=", 1)])})
        case ["ENV", *pairs] if all("=" in pair for pair in pairs):
            return replace(image, variables={**image.variables, **dict(pair.split("=", 1) for pair in pairs)})
        case ["USER", user]:
            return replace(image, user=user)
        case ["WORKDIR", path]:
            return replace(image, workdir=image.workdir / path)
        case ["COPY", flag, source, target] if flag.startswith("--from="):
            stage = stages[flag.removeprefix("--from=")]
            return copy_folder(image, f"/mnt/{source}", target, [*stage.overlay(), "--ro-overlay", "/mnt"], stage)
        case ["COPY", *sources, target] if not rest.startswith(("--", "[")):
            return copy(image, sources, target)
        case ["EXPOSE" | "CMD", *_]:  # Compose gives each service its own.
            return image
    sys.exit(f"This line of the Dockerfile is not known to {Path(__file__).name}: {line}")


def build(quiet: bool = False) -> Image:
    """Return the Dockerfile's last stage, and delete the layers that no stage has."""
    stages: dict[str, Image] = {}
    for line in lines("Dockerfile"):
        if not quiet:
            print(" ".join(line.split()), flush=True)
        if start := re.fullmatch(r"FROM (\S+)(?: AS (\S+))?", line):
            name = start[2] or str(len(stages))
            stages[name] = base(start[1])
        else:
            stages[name] = follow(stages[name], line, stages)
    for folder in set(LAYERS.iterdir()).difference(*(stage.layers for stage in stages.values())):
        shutil.rmtree(folder)
    return stages[name]


def main() -> None:
    """Build the image, and fail if it adds too much to its base."""
    total = subprocess.check_output(["du", "--bytes", "--summarize", "--total", *build().layers[1:]])
    size = int(total.split()[-2])
    print(f"The image adds {size / 1e9:.2f} GB to Debian. Its layers are kept in {LAYERS}.")
    if size > MAX_BYTES:
        sys.exit(f"That is over the limit of {MAX_BYTES / 1e9} GB.")


if __name__ == "__main__":
    main()
