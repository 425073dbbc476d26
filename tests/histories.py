"""Seeded random histories in real git, with nested merges, broken commits and a submodule."""

from dataclasses import dataclass
from random import Random

from copyhunt.git import git

SUBMODULE = "third party"
_GITMODULES = f'[submodule "lib"]\npath = {SUBMODULE}\nurl = ../library\n'


@dataclass(eq=False, repr=False)
class Node:
    name: str
    parents: list["Node"]
    library: "Node | None"
    sha: str = ""

    def __post_init__(self):
        self.ancestors = {self}.union(*(parent.ancestors for parent in self.parents))

    def __repr__(self):
        return self.name

    def contents(self, library=None):
        library = library or self.library
        return self.ancestors | (library.ancestors if library else set())


class History:
    """`line` has the project's first parents, oldest first. Each commit adds a file of its name."""

    def __init__(self, seed, project_folder):
        self.random, self._made = Random(seed), []
        self._releases = []
        self._releases = self._grow(self._commit([]), 7)
        self._write(project_folder.with_name("library"), self._releases[-1])
        library, self._made = self._made, []
        self.line = self._grow(self._commit([], self._releases[0]), 5)
        self._write(project_folder, self.line[-1])
        self.by_sha = {node.sha: node for node in (*library, *self._made)}
        brought_in = self.line[-1].contents() - self.line[0].contents()
        self.candidates = [node for node in self.by_sha.values() if node in brought_in]
        self.guilty, self.broken = [], set()

    def plant(self, guilty, broken_share):
        self.guilty = self.random.sample(self.candidates, guilty)
        ends = (self.line[-1], self.line[-1].library)
        breakable = [node for node in self.candidates if node not in ends]
        self.broken = {node for node in breakable if self.random.random() < broken_share}

    def guilt_of(self, revision, pinned=None):
        """How many of the guilty commits a checkout has, or None if it does not build."""
        node = self.by_sha[revision]
        library = self.by_sha[pinned] if pinned else node.library
        if self.broken & {node, library}:
            return None
        return len(node.contents(library).intersection(self.guilty))

    def _grow(self, start, length, depth=0, upstream=None):
        line = [start]
        for _ in range(length):
            tip, roll = line[-1], self.random.random()
            if roll < 0.35 and depth < 2:
                fork = self.random.choice(line[-3:])
                count = 2 if self.random.random() < 0.15 else 1  # an octopus merge
                lengths = [self.random.randint(1, 4) for _ in range(count)]
                tips = [self._grow(fork, each, depth + 1, tip)[-1] for each in lengths]
                line.append(self._commit([tip, *tips]))
            elif roll < 0.5 and upstream and upstream not in tip.ancestors:
                line.append(self._commit([tip, upstream]))  # the branch catches up
            elif roll > 0.75 and tip.library:
                later = self._releases[self._releases.index(tip.library) :][:4]
                line.append(self._commit([tip], later[-1]))
            else:
                line.append(self._commit([tip]))
        return line

    def _commit(self, parents, library=None):
        if self._releases and library is None:
            library = max((parent.library for parent in parents), key=self._releases.index)
        name = f"{'p' if library else 'l'}{len(self._made)}"
        self._made.append(Node(name, parents, library))
        return self._made[-1]

    def _write(self, folder, tip):
        marks, script = {node: f":{k}" for k, node in enumerate(self._made, start=1)}, []
        for node, mark in marks.items():
            script += [
                "commit refs/heads/main",
                f"mark {mark}",
                "committer Ada <a@b.invalid> 1 +0000",
            ]
            script += [f"data {len(node.name)}", node.name]
            script += [f"{'merge' if k else 'from'} {marks[p]}" for k, p in enumerate(node.parents)]
            files = {each.name: "x\n" for each in node.ancestors}
            if node.library:
                files[".gitmodules"] = _GITMODULES
                script.append(f"M 160000 {node.library.sha} {SUBMODULE}")
            for name, text in files.items():
                script += [f"M 100644 inline {name}", f"data {len(text)}", text]
        assert self._made[-1] is tip
        git("init", "--quiet", "--template=", "--initial-branch=main", str(folder))
        options = ("--quiet", "--force", "--export-marks=.git/marks")
        git("fast-import", *options, cwd=folder, stdin="\n".join(script) + "\n")
        shas = dict(map(str.split, (folder / ".git/marks").read_text().splitlines()))
        for node, mark in marks.items():
            node.sha = shas[mark]
