"""`run --harness jmh`, with the real JMH, which scripts/setup.sh fetches. Each JVM is dear, so there are few."""

import sys
import zipfile
from pathlib import Path

import pytest

from bot.formats import load_sides
from tests.cli.test_run import briefly, commit, git, repository, run, write  # noqa: F401

pytestmark = pytest.mark.tools

JARS = ":".join(map(str, Path(sys.prefix, "jmh").glob("*.jar")))
JAVAC = f"javac -J-XX:TieredStopAtLevel=1 -cp {JARS} -processorpath {JARS} -d build java/shop/*.java"
PRICES = """package shop;

class Prices {{
    static final int COST = {};

    static long tax(long price) {{
        for (int step = 0; step < 1000; step++) price = price * price % 1000003 + step;
        return price;
    }}

    static long discount(long price) {{
        for (int step = 0; step < (COST - 90) * 100; step++) price = price * price % 1000003 + step;
        return price;
    }}
}}
"""
SUITE = """package shop;

import org.openjdk.jmh.annotations.*;

@State(Scope.Thread)
@Warmup(iterations = 1, time = 100, timeUnit = java.util.concurrent.TimeUnit.MILLISECONDS)
@Fork(jvmArgsAppend = "-Dforked=yes")
public class Cart {
    @State(Scope.Thread)
    public static class Items {
        @Param({"1", "2"}) int count;
        int left;

        @Setup public void fill() throws Exception { left = 3; Thread.sleep(50); }
        @TearDown public void check() { if (left != 0) throw new Error(left + " are left"); }
    }

    long price = 1;

    @Benchmark public long[] total() { return new long[] {Prices.discount(Prices.tax(price))}; }

    @Benchmark @BenchmarkMode(Mode.SingleShotTime) @Measurement(iterations = 2) @OperationsPerInvocation(10)
    public void waits(Items items) throws Exception {
        items.left--;
        Thread.sleep(items.count * Prices.COST / 10);
    }

    @Benchmark public void broken() {
        if (Prices.COST > 100) throw new IllegalStateException("forked: " + System.getProperty("forked"));
        System.exit(3);
    }

    @Benchmark public void excluded() {}
}
"""


def test_each_benchmark_is_measured_or_reported_and_a_slowdown_is_explained(monkeypatch, briefly):  # noqa: F811
    monkeypatch.setattr("bot.measure.harnesses.jmh.harness.Jmh.least_seconds", 0.05)
    monkeypatch.setattr("bot.measure.harnesses.jmh.harness.LONGEST_WARM_UP", (0, 1))
    commit({"java/shop/Cart.java": SUITE, "java/shop/Prices.java": PRICES.format(100)})
    write({"java/shop/Prices.java": PRICES.format(150)})
    command = f"cd build && java -cp .:{JARS} org.openjdk.jmh.Main -e excluded -p count=2 -prof gc -f 3"
    result = run("--base=HEAD", "--rounds=3", "--profile", "--harness=jmh", "--setup", JAVAC, "--", command)
    assert result.exit_code == 1, result.stderr
    sides = load_sides(Path("../out"))
    base, head = sides.base[0], sides.head[0]

    assert {each.name for each in head.benchmarks} == {"shop.Cart.total", "shop.Cart.waits(count=2)"}
    assert 2.5 < head.levels["shop.Cart.total", "time"] / base.levels["shop.Cart.total", "time"] < 5
    assert 24 <= base.levels["shop.Cart.total", "B/op"] < 40
    assert 0.0029 < head.levels["shop.Cart.waits(count=2)", "time"] < 0.02
    assert base.failures == {"shop.Cart.broken": "it failed with exit status 3"}
    assert head.failures == {"shop.Cart.broken": "java.lang.IllegalStateException: forked: yes"}
    assert "Prices.discount (java/shop/Prices.java:11)" in result.stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("mvn verify", "must start JMH once, with `java`"),
        ("java -jar build/benchmarks.jar", "is not in that side's fresh copy"),
        ("java -jar JAR", "would run a shop.Prices that was not built from java/shop/Prices.java"),
    ],
)
def test_a_command_that_would_not_run_the_sides_own_build_is_refused(repository, command, message):  # noqa: F811
    commit({"java/shop/Prices.java": PRICES.format(100)})
    with zipfile.ZipFile(jar := repository.parent / "published.jar", "w") as published:
        published.writestr("shop/Prices.class", "")
    result = run("--base=HEAD", "--harness=jmh", "--", *command.replace("JAR", str(jar)).split())
    assert result.exit_code == 2
    assert message in result.stderr
