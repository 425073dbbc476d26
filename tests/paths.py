from pathlib import Path

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
SHARED = ROOT.parent / "shared" / "data"  # other people's files; tests skip without them
NO_SHARED_FILES = "the files of other tools are not beside this checkout"
