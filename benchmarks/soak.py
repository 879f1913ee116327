"""The real node under overload and abuse, with the object map kept in a file."""

import argparse
import copy
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from rclpy.qos import qos_profile_sensor_data

from sphere_rpn_core.util.time import SECOND, nanoseconds

from .client import PATIENCE, Client
from .views import FORMS, Publishers, input_parameter, views

PERIOD = 30  # seconds, after which time jumps back
PERIODS_PER_PUBLISHER = 4
WARM_UP_PERIODS = 4
FIRST_RATE = 40.0  # frames a second
OVERLOAD = 3  # times the rate that the node has answered
BROKEN_EVERY = 10  # frames
SIZES = ((320, 240), (212, 120), (640, 480), (424, 240))


def cut_short(view):
    broken = copy.deepcopy(view)
    message = list(broken.messages.values())[-1]
    message.data = message.data[: len(message.data) // 2]
    return broken


def flood(client, publishers, frames, rate, rng):
    """For one period. Returns how many frames were sent, and for each answered one when it left and came back."""
    broken = cut_short(frames[0])
    client.stamp = 1000 * SECOND
    sent = {}
    answered = []
    started = time.monotonic()
    while (now := time.monotonic() - started) < PERIOD:
        if now >= len(sent) / rate:
            client.stamp += int(SECOND / rate)
            sent[client.stamp] = now
            is_broken = len(sent) % BROKEN_EVERY == 0
            publishers.send(broken if is_broken else frames[rng.integers(len(frames))], client.stamp)
        client.spin(max(len(sent) / rate - now, 0))
        stamps = [nanoseconds(message.header.stamp) for message in client.got["detections"]]
        answered += [(sent[stamp], time.monotonic() - started) for stamp in stamps if stamp in sent]
        for received in client.got.values():
            received.clear()
    return len(sent), *np.transpose(answered)


def soak(client, form, periods):
    frames = [views(form, *size, len(SIZES))[number] for number, size in enumerate(SIZES)]
    client.listen("detections", "labeled_points", "obstacles", "objects", "keepout")
    rng = np.random.default_rng(0)
    rate = FIRST_RATE
    publishers = None
    memory = []
    delays = []
    silences = []
    print("minute  sent/s  done/s  delay ms  p99 ms  longest silence s  MB")
    for period in range(periods):
        if period % PERIODS_PER_PUBLISHER == 0:  # the driver restarts, with the other reliability
            if publishers:
                publishers.close()
            is_reliable = period // PERIODS_PER_PUBLISHER % 2 == 0
            publishers = Publishers(client, frames[0], 2 if is_reliable else qos_profile_sensor_data)
            client.until(publishers.are_heard, PATIENCE)
        count, left, back = flood(client, publishers, frames, rate, rng)
        # Its own memory: how much of the libraries' code is resident depends on what else the computer does.
        memory.append(client.megabytes("RssAnon"))
        delays.append(1000 * (back - left))
        silences.append(np.diff([0, *back, PERIOD]).max())
        usual, worst = np.percentile(delays[-1], [50, 99])
        rates = f"{(period + 1) * PERIOD / 60:6.1f}  {count / PERIOD:6.0f}  {len(back) / PERIOD:6.0f}"
        print(f"{rates}  {usual:8.1f}  {worst:6.1f}  {silences[-1]:17.2f}  {memory[-1]:.0f}", flush=True)
        rate = OVERLOAD * len(back) / PERIOD

    settled = memory[min(WARM_UP_PERIODS, periods) - 1 :]
    delays = np.concatenate(delays)
    print(f"a frame takes {1000 * periods * PERIOD / len(delays):.1f} ms; longest silence {max(silences):.2f} s")
    print("delay in ms (median, 99th percentile, most):", np.percentile(delays, [50, 99, 100]).round(1))
    print(f"memory after warm-up: {min(settled):.0f} to {max(settled):.0f} MB", client.status()[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=30)
    parser.add_argument("--input", choices=FORMS, default="images")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        map_file = Path(folder, "objects.json")
        with closing(Client(input_parameter(options.input), f"map_file:={map_file}")) as client:
            soak(client, options.input, round(options.minutes * 60 / PERIOD))
            started = time.monotonic()
            client.process.terminate()
            print(f"SIGTERM: status {client.process.wait()} after {time.monotonic() - started:.2f} s")
            print(f"tracebacks in the log: {client.log().count('Traceback')}")
        print(f"map_file holds {len(json.loads(map_file.read_text())['objects'])} objects")


if __name__ == "__main__":
    main()
