"""What disaster recovery costs the clients and a takeover, and its recovery point, at 50 ms and 20 Mbit/s."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from harness import FLOATING, PORT, QM, Load, wait_for
from harness.dr import SLOW, WAN, far_of, fill, rewrite, state, wait_copied
from harness.load import connect
from measure import judge, outage_of, progress, save, table, wait_new_broker
from mqlab import group
from rate import for_seconds, write_rate

LAB = {"dr": True}
SECONDS = 20
STORE = "STORE"


def rate(runs):
    return median(write_rate(FLOATING, PORT, for_seconds(SECONDS)) for _ in range(max(1, runs // 2)))


def flapping_rate(far, runs):
    with ThreadPoolExecutor() as pool:
        measuring = pool.submit(rate, runs)
        while not measuring.done():
            for flap in (far.cut, far.heal):
                flap("wan")
                time.sleep(3)
        return measuring.result()


def takeover(pair, runs):
    def power_cut(load):
        pair.a.power_off()
        wait_new_broker(load)

    outages = []
    for _ in range(runs):
        outages.append(outage_of(power_cut))
        if state(pair.b):
            wait_copied(pair.b)
        pair.restore()
    return median(outages)


def worst_point(far, qm, seconds):
    """The far site is asked, so that asking costs the primary nothing."""
    points, going_on = [], for_seconds(seconds)
    while going_on():
        points.append(state(far, qm)["recovery_point_seconds"])
        time.sleep(0.25)
    return max(points)


def store_points(pair, far):
    """A file that is appended to stands for the store. A node has too little memory for a Valkey of 1 GB."""
    a, port, points = pair.a, PORT + 1, {}
    store = f"/var/lib/mqha/volumes/{STORE}/data/store"
    a.run(f"mqha create {STORE} --size 3G --port {port} && mqha dr add {STORE}", timeout=SLOW)
    with Load(a.address(), port, rate=200, timeout=5, limit=7200):
        for megabytes, more in ((100, 100), (1000, 900)):
            progress(f"a store of {megabytes} MB")
            pair.lab.shape_wan()
            a.run(f"head -c {more}M /dev/urandom >>{store} && sync {store}", timeout=SLOW)
            with a.start(f"while sleep 1; do date >>{store} && sync {store}; done"):
                for _ in range(3):
                    wait_copied(a, STORE, 3600)
                pair.lab.shape_wan(*WAN)
                points[megabytes] = worst_point(far, STORE, 60)
    return points


def run(pair, args):
    a, far = pair.a, far_of(pair)
    group.link_sites(far, a)
    pair.lab.shape_wan(*WAN)
    pair.restore()
    a.run(f"mqha grow {QM} 1G", timeout=SLOW)
    fill(FLOATING, 40)
    progress("without DR")
    outage_without, rates = takeover(pair, args.runs), {"no DR": rate(args.runs)}

    progress("the first copy")
    with a.start(f"mqha dr add {QM} --rate {40 * 1024 // (SECONDS * args.runs)}K") as adding:
        wait_for("the first copy to begin", lambda: "Copying" in adding.stdout or not adding.running, SLOW)
        rates["first copy"] = rate(args.runs)
        adding.wait(2 * SLOW)
    pair.restore()
    wait_copied(a)
    rates["WAN up"] = rate(args.runs)
    far.cut("wan")
    rates["WAN dead"] = rate(args.runs)
    rates["WAN flapping"] = flapping_rate(far, args.runs)
    pair.lab.shape_wan(WAN[0], 0.1)
    rates["WAN full"] = rate(args.runs)
    pair.lab.shape_wan(*WAN)

    progress("the recovery point")
    with Load(rate=200, timeout=5, limit=1800), connect(FLOATING, timeout=60) as client:
        wait_for("a rewrite to begin", lambda: rewrite(client))
        for _ in range(3):
            wait_copied(a)
        steady = worst_point(far, QM, 60)
        wait_for("a rewrite to begin", lambda: rewrite(client))
        rewriting = worst_point(far, QM, 90)
    progress("takeovers with DR")
    outage_with = takeover(pair, args.runs)
    a.run(f"mqha dr remove {QM}", timeout=SLOW)
    points = store_points(pair, far)

    save("bench-dr", {"rates": rates, "recovery point": steady, "during a rewrite of 40 MB": rewriting,
                      "by store": points, "takeover": {"without": outage_without, "with": outage_with}})
    table(("Clients", "Messages a second"), [(name, f"{value:.0f}") for name, value in rates.items()])
    print(f"\nThe recovery point while the broker rewrites a store of 40 MB: {rewriting} s")
    return all([*(judge(f"Rate, {name}, against no DR", value / rates["no DR"], at_least=0.9)
                  for name, value in rates.items() if name != "no DR"),
                judge("Recovery point at 200 messages a second", steady, at_most=10),
                judge("Recovery point, 1 GB against 100 MB", points[1000] / points[100], at_most=2),
                judge("Takeover, with DR against without", outage_with / outage_without, at_most=1.1)])
