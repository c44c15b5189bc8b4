"""Where a takeover's time goes, from `mqha history`."""

SECONDS_A_COLUMN = 0.04


def draw(title, takeovers):
    """The run of median length, so that its phases add up."""
    assert takeovers, f"mqha history has no record for '{title}'"
    takeover = sorted(takeovers, key=lambda each: each["total_ms"])[len(takeovers) // 2]
    print(f"\n{title}: {takeover['total_ms'] / 1000:.2f} s, at {SECONDS_A_COLUMN} s a column")
    elapsed = 0
    for phase in takeover["phases"]:
        start = round(elapsed / SECONDS_A_COLUMN)
        elapsed += phase["ms"] / 1000
        bar = "#" * (round(elapsed / SECONDS_A_COLUMN) - start) or "|"
        print(f"  {phase['name']:<9}{phase['ms'] / 1000:5.2f}  {' ' * start}{bar}")
