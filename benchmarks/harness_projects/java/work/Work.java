package work;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;

/** Six kinds of work. Each repeats one step as often as Sizes says, so that a known share of work can be added. */
@State(Scope.Thread)
public class Work {
    record Point(int x, int y) {}

    String[] words = IntStream.range(0, 40).mapToObj(number -> "word" + number * 7919 % 40).toArray(String[]::new);
    String text = String.join(" ", Arrays.copyOf(words, 12));
    Pattern digits = Pattern.compile("\\d+");
    long seed = 1;

    @Setup
    public void load() {
        Unrelated.run();
    }

    @Benchmark
    public long arithmetic() {
        long total = seed;
        for (int step = 0; step < Sizes.arithmetic; step++) {
            for (int number = 0; number < 30; number++) total = total * total % 1000003 + number;
        }
        return total;
    }

    @Benchmark
    public void counting(Blackhole sink) {
        for (int step = 0; step < Sizes.counting; step++) {
            Map<String, Integer> counts = new HashMap<>();
            for (String word : words) counts.merge(word, 1, Integer::sum);
            sink.consume(counts);
        }
    }

    @Benchmark
    public void objects(Blackhole sink) {
        for (int step = 0; step < Sizes.objects; step++) {
            Point point = new Point(0, step);
            for (int by = 0; by < 6; by++) sink.consume(point = new Point(point.x + by, point.y - by));
        }
    }

    @Benchmark
    public void sorting(Blackhole sink) {
        for (int step = 0; step < Sizes.sorting; step++) {
            String[] copy = words.clone();
            Arrays.sort(copy);
            sink.consume(copy);
        }
    }

    @Benchmark
    public void encoding(Blackhole sink) {
        for (int step = 0; step < Sizes.encoding; step++) {
            StringBuilder json = new StringBuilder("{");
            for (int index = 0; index < 4; index++) json.append('"').append(words[index]).append("\":").append(index);
            sink.consume(json.append('}').toString());
        }
    }

    @Benchmark
    public void matching(Blackhole sink) {
        for (int step = 0; step < Sizes.matching; step++) {
            for (Matcher found = digits.matcher(text); found.find(); ) sink.consume(found.group());
        }
    }
}
