"""The CSV file of `replay --scores`."""

from typing import BinaryIO

import numpy as np

from stream.pipeline.outcome import Scored


class ScoreWriter:
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        file.write(b"partition,offset,time,score,threshold,anomalous\n")

    def write(self, partition: int, stretches: list[Scored]) -> None:
        for scored in stretches:
            times = (np.nan_to_num(scored.times) * 1000).round().astype("datetime64[ms]").astype(str).tolist()
            threshold = f"{scored.threshold:.4f}" if scored.threshold < np.inf else ""
            row = f"{partition},%d,%sZ,%.6f,{threshold},%d\n"
            cells = zip(
                scored.offsets.tolist(),
                times,
                scored.scores.tolist(),
                (scored.scores > scored.threshold).tolist(),
                strict=True,
            )
            self.file.write("".join(map(row.__mod__, cells)).replace("nan", "").encode())
