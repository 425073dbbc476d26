"""Runs the main job from an installed copyhunt, outside any checkout."""

import json
import subprocess
import sys
from pathlib import Path

import httpx

COPYHUNT = Path(sys.executable).with_name("copyhunt")

subprocess.run([COPYHUNT, "run", "--subject", "copyhunt", "--suite", "smoke"], check=True)

with subprocess.Popen(
    [COPYHUNT, "demo", "--json", "--port", "0"],
    stdout=subprocess.PIPE,
    stderr=subprocess.PIPE,
    text=True,
) as process:
    try:
        link = process.stderr.readline().split()[-1]
        demo = json.loads(process.stdout.readline() or sys.exit(process.stderr.read()))
        reland = demo["runs"][-1]
        read = next(finding for finding in demo["findings"] if finding["access"] == "read")
        assert demo["hunts"][0]["commits"] == [read["revision"]], demo
        assert (read["file"], reland["outcome"]) == ("minicopy/fused_cast.cu", "clean"), demo

        pages = {
            "/": "Cast in the fused kernel",
            f"/compare?project=demo&base={demo['runs'][1]['revision']}&head=main": "Fixed",
            f"/runs/{read['run']}/findings/{read['fingerprint']}": "<mark",
            "/hunts/1": "fused_cast.cu",
            "/static/evidence.css": "mark",
            "/plotly.min.js": "plotly",
        }
        browser = httpx.Client(base_url=link.partition("/sign-in")[0], trust_env=False)
        assert browser.get("/").status_code == 401
        browser.get(link)
        for path, expected in pages.items():
            assert expected in browser.get(path).raise_for_status().text, path
    finally:
        process.terminate()
print(f"The installed wheel caught the over-read at {read['file']}:{read['line']}.")
