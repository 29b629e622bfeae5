"""Results as Markdown tables."""


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    if rows:
        print(f"\n{title}\n")
        for row in (["Workload", *header], ["---", *["--:"] * len(header)], *rows):
            print(f"| {' | '.join(row)} |")
