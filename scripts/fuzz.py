"""Damages the test suite's models, and checks that each gives a result, a ValueError or a RuntimeError.

The folder keeps the corpus, the log and each model that ended otherwise. Run the command again to resume.
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from safety import campaign  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--retry", action="store_true", help="run the faulty cases again")
    options = parser.parse_args()
    corpus, log = options.folder / "corpus", options.folder / f"seed{options.seed}.jsonl"
    if not corpus.exists():
        partial = corpus.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        subprocess.run([sys.executable, TESTS / "safety/corpus.py", partial], check=True)
        partial.rename(corpus)
    if options.retry:
        pairs = zip(log.read_text().splitlines(keepends=True), campaign.read_log(log), strict=True)
        log.write_text("".join(line for line, entry in pairs if entry["outcome"] in campaign.ACCEPTED))
    entries = campaign.run(corpus, options.seed, range(options.count), log)
    faults = [entry for entry in entries if entry["outcome"] not in campaign.ACCEPTED]
    for entry in faults:
        path = options.folder / f"seed{options.seed}-case{entry['case']}.tflite"
        path.write_bytes(campaign.case(campaign.corpus_in(corpus), options.seed, entry["case"]))
        print(path, entry["outcome"], ascii(entry["message"]), entry["cause"])
    print(dict(Counter(entry["outcome"] for entry in entries).most_common()))
    print(f"{len(entries)} models, {len(faults)} faults, {sum(entry['seconds'] for entry in entries):.0f} s of CPU")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
