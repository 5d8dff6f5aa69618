"""Two hours of three tenants. From the second hour on, release v2 puts a counter in front of one tenant's prompt."""

from tests.making import call, chat

TENANTS = ("ash", "birch", "cedar")
RELEASED = 3600


def day(is_broken=lambda tenant, at: tenant == "birch" and at >= RELEASED, **more):
    log = []
    for seed in range(60):
        tenant, start = TENANTS[seed % 3], 120 * seed
        labels = {"tenant": tenant, "release": "v2" if start >= RELEASED else "v1", "user": f"{tenant}{seed % 6}"}
        labels |= {"pod": f"p{seed // 3 % 2}", "chat": f"c{seed}"} | more
        for turn in range(3):
            head = f"Queue position: {seed}{turn}\n" * is_broken(tenant, start)
            log.append(call(start + 20 * turn, chat(turn + 1, head, seed + 1), labels=labels))
    return log
