"""Times `craug predict --events`, and its peak memory, on hours of generated noise.

python scripts/benchmarks/long_audio.py AUDIO_RUN [HOURS...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from commands import report

RATE = 16000

if __name__ == "__main__":
    minute = np.random.default_rng(0).normal(0, 0.01, 60 * RATE)
    for hours in map(float, sys.argv[2:] or (1, 10)):
        with tempfile.TemporaryDirectory() as folder:
            with soundfile.SoundFile(path := Path(folder, "long.wav"), "w", RATE, 1) as file:
                for _ in range(round(60 * hours)):
                    file.write(minute)
            report(f"{hours:g} h", "predict", sys.argv[1], path, "--events")
