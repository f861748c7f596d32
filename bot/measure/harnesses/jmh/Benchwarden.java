package org.openjdk.jmh.runner; // to reach the parts of JMH that plan and run an iteration

import java.io.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.*;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.*;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.*;

/**
 * Stands in for one of JMH's forks, and runs an iteration when it is asked to. It must compile on Java 8.
 *
 * <pre>
 * request                            reply
 * (none)                             {"pid": N}
 * {"nanos": N}                       {"score": SECONDS_AN_OPERATION, "operations": N, "elapsed": SECONDS}
 * {"nanos": N, "allocated": true}    the same, and "bytes"
 * {"nanos": N, "profile": true}      the same, and "stacks": for each sample, [CLASS, METHOD, LINE] from the inside out
 * {"end": true}                      {"ended": WHY}; WHY is null unless it failed. It may answer any request
 * </pre>
 */
public class Benchwarden {
    final BenchmarkParams params;
    final BenchmarkHandler handler;
    int iterations;
    int shotsLeft; // in single-shot mode, where a benchmark may have only so many inputs

    Benchwarden(BenchmarkParams params) {
        this.params = params;
        handler = new BenchmarkHandler(
                OutputFormatFactory.createFormatInstance(System.out, VerboseMode.NORMAL),
                new OptionsBuilder().build(),
                params);
        shotsLeft = params.getMode() == Mode.SingleShotTime
                ? params.getWarmup().getCount() + params.getMeasurement().getCount()
                : Integer.MAX_VALUE;
    }

    /** The arguments are the file of the benchmark's parameters, and the two named pipes. */
    public static void main(String[] args) throws IOException {
        BufferedReader requests = Files.newBufferedReader(Paths.get(args[1]));
        PrintStream replies = new PrintStream(new FileOutputStream(args[2]), true, "UTF-8");
        replies.println("{\"pid\": " + new File("/proc/self").getCanonicalFile().getName().replace("self", "0") + "}");
        String why = "null";
        try (ObjectInputStream file = new ObjectInputStream(new FileInputStream(args[0]))) {
            Benchwarden fork = new Benchwarden((BenchmarkParams) file.readObject());
            String request;
            while (!(request = requests.readLine()).matches(".*(end|quit).*")) {
                replies.println(fork.turn(request));
            }
            if (fork.shotsLeft > 0) {
                fork.iterate(0, true); // the last one runs the teardown
            }
        } catch (Throwable error) {
            error.printStackTrace();
            why = quoted(reason(error));
        }
        replies.println("{\"ended\": " + why + ", \"own_tool_only\": false}");
        System.exit(0);
    }

    String turn(String request) throws Throwable {
        int start = request.indexOf(' ') + 1, end = request.indexOf(',');
        long nanos = Long.parseLong(request.substring(start, end < 0 ? request.length() - 1 : end));
        Sampler sampler = request.contains("profile") ? new Sampler() : null;
        long bytes = request.contains("allocated") ? allocated() : -1;
        long started = System.nanoTime();
        IterationResult result = iterate(nanos, shotsLeft == 1);
        long elapsed = System.nanoTime() - started;
        bytes = bytes < 0 ? 0 : allocated() - bytes;

        double seconds = result.getPrimaryResult().getScore() * params.getTimeUnit().toNanos(1) / 1e9;
        return "{\"score\": " + seconds + ", \"operations\": " + result.getMetadata().getAllOps()
                + ", \"elapsed\": " + elapsed / 1e9 + ", \"bytes\": " + bytes
                + (sampler == null ? "}" : ", \"stacks\": " + sampler.stacks() + "}");
    }

    IterationResult iterate(long nanos, boolean last) throws Throwable {
        boolean warming = params.getMode() == Mode.SingleShotTime && shotsLeft > params.getMeasurement().getCount();
        IterationParams given = warming ? params.getWarmup() : params.getMeasurement();
        // JMH rounds down the number of batches in an iteration, so the harness multiplies by their size instead.
        int batch = params.getMode() == Mode.SingleShotTime ? given.getBatchSize() : 1;
        IterationParams iteration =
                new IterationParams(given.getType(), given.getCount(), new TimeValue(nanos, TimeUnit.NANOSECONDS), batch);
        boolean first = iterations++ == 0;
        shotsLeft--;
        return (IterationResult) (RUN.getParameterCount() == 3 // older versions are not told which is the first
                ? RUN.invoke(handler, params, iteration, last)
                : RUN.invoke(handler, params, iteration, first, last));
    }

    static final Method RUN = Arrays.stream(BenchmarkHandler.class.getMethods())
            .filter(method -> method.getName().equals("runIteration"))
            .findFirst()
            .get();

    /** By all threads but this one. */
    static long allocated() {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        long[] others = Arrays.stream(threads.getAllThreadIds())
                .filter(id -> id != Thread.currentThread().getId())
                .toArray();
        return Arrays.stream(threads.getThreadAllocatedBytes(others)).sum();
    }

    static String reason(Throwable error) {
        if (error instanceof BenchmarkException && error.getSuppressed().length > 0) {
            return reason(error.getSuppressed()[0]);
        }
        boolean wraps = error instanceof InvocationTargetException || error instanceof ExceptionInInitializerError;
        return wraps && error.getCause() != null ? reason(error.getCause()) : error.toString().split("\n")[0];
    }

    static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char each : text.toCharArray()) {
            boolean plain = each >= ' ' && each <= '~' && each != '"' && each != '\\';
            json.append(plain ? String.valueOf(each) : String.format("\\u%04x", (int) each));
        }
        return json.append('"').toString();
    }

    static List<String> quoted(Collection<String> texts) {
        return texts.stream().map(Benchwarden::quoted).collect(Collectors.toList());
    }

    /** Flight Recorder, which unlike a thread dump can look at a thread between two safepoints. */
    static class Sampler {
        final Recording recording = new Recording();

        Sampler() {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
            recording.start();
        }

        List<String> stacks() throws IOException {
            Path file = Files.createTempFile("benchwarden", ".jfr");
            recording.stop();
            recording.dump(file);
            recording.close();
            List<String> stacks = new ArrayList<>();
            for (RecordedEvent event : RecordingFile.readAllEvents(file)) {
                if (event.getStackTrace() != null
                        && event.getThread("sampledThread").getJavaThreadId() != Thread.currentThread().getId()) {
                    stacks.add(event.getStackTrace().getFrames().stream()
                            .map(frame -> "[" + quoted(frame.getMethod().getType().getName()) + ", "
                                    + quoted(frame.getMethod().getName()) + ", " + frame.getLineNumber() + "]")
                            .collect(Collectors.joining(", ", "[", "]")));
                }
            }
            Files.delete(file);
            return stacks;
        }
    }

    /** Lets JMH plan a run, and writes down the plan in place of running it. */
    public static class Lister extends Runner {
        final Path folder;

        Lister(Path folder, Options options) {
            super(options);
            this.folder = folder;
        }

        /** The arguments are a folder, and then the user's. */
        public static void main(String[] args) throws Exception {
            try {
                Options options = new CommandLineOptions(Arrays.copyOfRange(args, 1, args.length));
                new Lister(Paths.get(args[0]), options).run();
            } catch (CommandLineOptionException | RunnerException error) {
                System.err.println(error instanceof NoBenchmarksException ? "No benchmark matches." : error);
                System.exit(1);
            }
        }

        @Override
        protected void etaBeforeBenchmarks(Collection<ActionPlan> plans) {
            List<String> entries = new ArrayList<>();
            try {
                for (ActionPlan plan : plans) {
                    for (Action action : plan.getMeasurementActions()) {
                        entries.add(entry(action.getParams(), folder.resolve(entries.size() + ".params")));
                    }
                }
                Files.write(folder.resolve("plan.json"), entries.toString().getBytes(StandardCharsets.UTF_8));
            } catch (IOException | ReflectiveOperationException error) {
                throw new IllegalStateException(error);
            }
            System.exit(0);
        }

        static void set(BenchmarkParams params, String name, Object value) throws ReflectiveOperationException {
            Field field = Class.forName("org.openjdk.jmh.infra.BenchmarkParamsL2").getDeclaredField(name);
            field.setAccessible(true);
            field.set(params, value);
        }

        String entry(BenchmarkParams params, Path file) throws IOException, ReflectiveOperationException {
            // Throughput is the same figure upside down, and a sample of the calls would miss a rare cost.
            if (params.getMode() != Mode.SingleShotTime) {
                set(params, "generatedTarget", params.generatedBenchmark().replaceAll("_[A-Za-z]+$", "_AverageTime"));
                set(params, "mode", Mode.AverageTime);
            }
            try (ObjectOutputStream stream = new ObjectOutputStream(Files.newOutputStream(file))) {
                stream.writeObject(params);
            }
            List<String> command = new ArrayList<>(params.getJvmArgs());
            command.add(0, params.getJvm());
            CompilerHints.addCompilerHints(command);
            String last = command.get(command.size() - 1), flag = CompilerHints.XX_COMPILE_COMMAND_FILE;
            if (last.startsWith(flag)) { // JMH deletes its own file at exit
                Path hints = Files.copy(Paths.get(last.substring(flag.length())), Paths.get(file + ".hints"));
                command.set(command.size() - 1, flag + hints);
            }
            return "{\"benchmark\": " + quoted(params.getBenchmark())
                    + ", \"params\": " + params.getParamsKeys().stream()
                            .map(key -> quoted(key) + ": " + quoted(params.getParam(key)))
                            .collect(Collectors.joining(", ", "{", "}"))
                    + ", \"is_single_shot\": " + (params.getMode() == Mode.SingleShotTime)
                    + ", \"threads\": " + params.getThreads()
                    + ", \"forks\": " + params.getForks()
                    + ", \"warm_ups\": " + params.getWarmup().getCount()
                    + ", \"warm_up_nanos\": " + params.getWarmup().getTime().convertTo(TimeUnit.NANOSECONDS)
                    + ", \"iterations\": " + params.getMeasurement().getCount()
                    + ", \"iteration_nanos\": " + params.getMeasurement().getTime().convertTo(TimeUnit.NANOSECONDS)
                    + ", \"batch\": " + params.getMeasurement().getBatchSize()
                    + ", \"operations\": " + params.getOpsPerInvocation()
                    + ", \"allocations\": " + options.getProfilers().stream()
                            .anyMatch(each -> each.getKlass().matches("gc|.*\\.GCProfiler"))
                    + ", \"file\": " + quoted(file.toString())
                    + ", \"command\": " + quoted(command) + "}";
        }
    }
}
