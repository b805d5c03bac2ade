"""Cover from the transects as MPEG-TS over a link that loses datagrams, beside that from the whole stream."""

import av
import numpy as np
import pandas as pd
from clips import as_a_camera_sends
from common import CLIPS, WORK, show

import streamvos

DATAGRAM_BYTES = 7 * 188
LOSSES_PCT = (0.1, 0.5, 2)
REPEATS = 2
SPARED_DATAGRAMS = 200
"""At the start, since nothing is recorded before a first I-frame."""


def transport_stream(clip):
    """Remuxes a transect as MPEG-TS, and returns the bytes."""
    path = WORK / "whole.ts"
    with av.open(str(as_a_camera_sends(clip))) as source, av.open(str(path), "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return path.read_bytes()


def summary_after_loss(stream, loss_pct, rng):
    """Drops datagrams of a transport stream at random, runs on the rest, and returns the summary."""
    video = WORK / "lossy.ts"
    with video.open("wb") as received:
        for number, start in enumerate(range(0, len(stream), DATAGRAM_BYTES)):
            if number < SPARED_DATAGRAMS or 100 * rng.random() >= loss_pct:
                received.write(stream[start : start + DATAGRAM_BYTES])
    return streamvos.run(video, out=WORK / "lossy", no_3d=True, overwrite=True).summary


def damage_figures(summary):
    """Picks out the seabed left out, and the cover without the damaged frames and with them."""
    cover_pct = summary["cover_by_travel_pct"]
    damage = summary["damage"] or {"left_out_pct": 0, "cover_of_all_pct": cover_pct}
    return {"cover_pct": cover_pct, **damage}


def show_changes(title, runs):
    """Shows how far the covers of these runs are from those of the whole streams."""
    changes = (runs["cover_pct"] - runs["whole_pct"]).dropna()
    changes_of_all = runs["cover_of_all_pct"] - runs["whole_pct"]
    show(f"{title}: seabed left out, %", runs["left_out_pct"].mean())
    show(f"{title}: runs with a cover, of {len(runs)}", len(changes))
    if len(changes):
        show(f"{title}: mean change in it, points", changes.mean())
        show(f"{title}: largest change in it, points", changes.abs().max())
    show(f"{title}: mean change in cover_of_all_pct, points", changes_of_all.mean(skipna=False))
    show(f"{title}: largest change in cover_of_all_pct, points", changes_of_all.abs().max(skipna=False))


def main():
    rng = np.random.default_rng(0)
    rows = []
    for clip in CLIPS:
        stream = transport_stream(clip)
        whole_pct = summary_after_loss(stream, 0, rng)["cover_by_travel_pct"]
        for loss_pct in LOSSES_PCT * REPEATS:
            summary = summary_after_loss(stream, loss_pct, rng)
            rows.append({"loss_pct": loss_pct, "whole_pct": whole_pct, **damage_figures(summary)})
    for loss_pct, runs in pd.DataFrame(rows, dtype=float).groupby("loss_pct"):
        show_changes(f"{loss_pct:g}% lost", runs)


if __name__ == "__main__":
    main()
