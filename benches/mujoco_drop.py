"""Prints the CPU seconds that MuJoCo takes for each of 60 frames of the model in a file, at one step a frame."""

import sys
import time

import mujoco

FRAMES = 60


def main(path: str) -> None:
    model = mujoco.MjModel.from_xml_path(path)
    model.opt.timestep = 1 / 60
    data = mujoco.MjData(model)
    start = time.process_time()
    for _ in range(FRAMES):
        mujoco.mj_step(model, data)
    if any(warning.number for warning in data.warning):
        sys.exit("MuJoCo reset or truncated the run")
    print((time.process_time() - start) / FRAMES)


if __name__ == "__main__":
    main(sys.argv[1])
