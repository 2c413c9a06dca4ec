"""Short, seeded runs that between them reach each kind of wiring, each policy, and trouble on the links."""

import random

WITHOUT_SWITCHES = ["pair", "v100-quad", "dgx1-v100"]
SMALL_SYSTEMS = [*WITHOUT_SWITCHES, "crossbar", "dgx2", "hgx-a100", "hgx-h100", "hgx-b200"]
LARGE_SYSTEMS = ["gb200-nvl72", "gb200-nvl36x2"]
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "reduce", "sendrecv"]

SETTINGS = {
    "link.latency": ["7ns", "33ns", "400ns"],
    "link.replay.depth_flits": ["40", "150"],
    "link.replay.ack_delay": ["0ps", "3ns", "60ns"],
    "link.credits.data_flits": ["32", "200"],
    "link.credits.sharing": ["shared"],
    "link.ber": ["1e-7", "1e-5"],
    "switch.latency": ["20ns", "70ns"],
    "switch.queueing": ["fifo"],
    "switch.arbiter": ["round_robin", "lru", "oldest_first", "pim", "wavefront"],
    "switch.arbitration_interval": ["3ns"],
    "switch.speedup": ["1.5", "2"],
    "switch.output_buffer_flits": ["40"],
    "switch.response_weight": ["3"],
    "gpu.spray": ["round_robin", "adaptive"],
    "gpu.output_buffer_flits": ["40"],
    "gpu.max_outstanding": ["16"],
    "gpu.writes_per_response": ["1"],
    "nccl.kernel_limits": ["false"],
    "link.protocol": ["ualink", "ethernet"],
    "fabric.on_link_failure": ["reroute"],
}

FAULTS = [
    "kind=ber target=gpu0.link0.rx ber=3e-5",
    "kind=ber target=gpu1 ber=3e-4 at=2us duration=9us",
    "kind=ber target=gpu1.link0 ber=1.2e-3 burst=0.5",
    "kind=lane_down target=gpu0.link0.tx.lane0 at=7us",
    "kind=link_down target=gpu1.link0 at=6us",
    "kind=lost_acks target=gpu0.link0.rx at=5us duration=1us",
    "kind=lost_credits target=gpu0.link0.rx at=5us duration=1us",
    "kind=port_stall target=gpu1.link0.rx at=4us duration=5us",
    "kind=bit_flip target=gpu0.link0.tx packet=3 bits=17",
    "kind=skew target=gpu0.link0.rx.lane0 ui=30",
]


def draw_work(draw: random.Random, system: str) -> str:
    is_large = system in LARGE_SYSTEMS
    if draw.random() < 0.4:
        pattern = draw.choice(["uniform", "permutation", "hotspot", "incast"])
        return (
            f"traffic {pattern} --load {draw.choice([0.1, 0.5, 1])} --payload {draw.choice([16, 100, 256])}"
            f" --reads {draw.choice([0, 0, 0.2])} --duration {'200ns' if is_large else '8us'}"
        )
    return (
        f"bench {draw.choice(COLLECTIVES)} -b {'72K' if is_large else draw.choice(['4K', '256K', '1M'])}"
        f" --protocol {draw.choice(['auto', 'simple', 'll128'])}"
    )


def draw_run(number: int) -> str:
    """The arguments of one run."""
    draw = random.Random(number)
    system = draw.choice(LARGE_SYSTEMS if draw.random() < 0.05 else SMALL_SYSTEMS)
    work = draw_work(draw, system)
    level = "sampled" if work.startswith("bench") and draw.random() < 0.15 else "packet"
    words = [work, f"--system {system} --fidelity {level} --seed {number}"]
    keys = [key for key in SETTINGS if not (key.startswith("switch.") and system in WITHOUT_SWITCHES)]
    for key in draw.sample(keys, draw.choice([0, 1, 2, 4])):
        words.append(f"--set {key}={draw.choice(SETTINGS[key])}")
    words += [f"--fault '{fault}'" for fault in draw.sample(FAULTS, draw.choice([0, 0, 1, 2]))]
    return " ".join(words)
