-- The one-sided Welch test between any two branches of benchmark_results. Needs no extension.
--   SELECT * FROM worse_tests WHERE base_branch = 'main' AND head_branch = 'pull/12' ORDER BY p;

-- The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method.
CREATE OR REPLACE FUNCTION beta_fraction(a float8, b float8, x float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    fraction float8 := 1;
    upper_ratio float8 := 1;
    lower_ratio float8 := 0;
    term float8;
    m float8;
    settled integer := 0;
BEGIN
    FOR step IN 1..10000 LOOP
        m := step / 2;
        term := x * CASE WHEN step % 2 = 0 THEN m * (b - m) ELSE -(a + m) * (a + b + m) END
                  / ((a + step - 1) * (a + step));
        lower_ratio := 1 / coalesce(nullif(1 + term * lower_ratio, 0), 1e-100);
        upper_ratio := coalesce(nullif(1 + term / upper_ratio, 0), 1e-100);
        fraction := fraction * upper_ratio * lower_ratio;
        -- With a large `a` every even step is tiny, so one quiet step proves nothing.
        settled := CASE WHEN abs(upper_ratio * lower_ratio - 1) < 1e-14 THEN settled + 1 ELSE 0 END;
        EXIT WHEN settled = 2;
    END LOOP;
    RETURN 1 / fraction;
END $$;

-- The chance that Student's t with `df` degrees of freedom, whole or not, exceeds `t`.
CREATE OR REPLACE FUNCTION student_t_tail(t float8, df float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    a float8 := df / 2;
    z float8 := a;
    odds float8;
    log_front float8 := 0;
    tail float8;
BEGIN
    IF abs(t) < 1e-17 THEN
        RETURN 0.5;
    END IF;
    odds := least(abs(t), 1e150) ^ 2 / df;

    -- ln(Gamma(a + 1/2) / Gamma(a)): step up to where its asymptotic series is exact to double precision.
    WHILE z < 30 LOOP
        log_front := log_front + ln(z / (z + 0.5));
        z := z + 1;
    END LOOP;
    log_front := log_front + ln(z) / 2 - 1 / (8 * z) + 1 / (192 * z ^ 3) - 1 / (640 * z ^ 5) + 17 / (14336 * z ^ 7);

    -- numeric keeps the digits of 1 + odds that a float would lose when df is large.
    log_front := log_front + ln(odds / pi()) / 2 - (a + 0.5) * ln(1 + odds::numeric)::float8;

    IF log_front < -650 THEN
        tail := 0;  -- PostgreSQL raises an error where a float would underflow
    ELSIF odds > 1.5 / (a + 1) THEN
        tail := exp(log_front) * beta_fraction(a, 0.5, 1 / (1 + odds)) / df;
    ELSE
        tail := 0.5 - exp(log_front) * beta_fraction(0.5, a, odds / (1 + odds));
    END IF;
    RETURN CASE WHEN t > 0 THEN tail ELSE 1 - tail END;
END $$;

-- Names keep the apostrophe that guards them against spreadsheets, since a dashboard's download ends up in one.
CREATE OR REPLACE VIEW branch_summaries AS
SELECT branch,
       test_name,
       coalesce(suite, '') AS suite,
       coalesce(metric, 'time') AS metric,
       coalesce(unit, '') AS unit,
       coalesce(better, 'lower') AS better,
       count(*) AS n,
       avg(value) AS mean,
       var_samp(value) AS variance
FROM benchmark_results
-- In floats, rounding would give a constant a variance, and one absurd value would fail the query with an overflow.
CROSS JOIN LATERAL (SELECT elapsed::text::numeric AS value) AS exact
GROUP BY 1, 2, 3, 4, 5, 6;

-- Every test that two branches share. With a single row on either side, t, df and p are null.
-- Where neither side varies, t and df are null, and p is 0 if head is worse and 1 if not.
CREATE OR REPLACE VIEW welch_tests AS
SELECT base.branch AS base_branch,
       head.branch AS head_branch,
       test_name, suite, metric, unit, better,
       base.n AS base_n,
       head.n AS head_n,
       round(base.mean, 300)::float8 AS base_mean,
       round(head.mean, 300)::float8 AS head_mean,
       round((head.mean - base.mean) / nullif(abs(base.mean), 0), 6) AS change,
       t,
       df,
       CASE WHEN base.variance + head.variance = 0 THEN (worse * (head.mean - base.mean) <= 0)::integer
            ELSE student_t_tail(-worse * t, df) END AS p
FROM branch_summaries AS base
JOIN branch_summaries AS head USING (test_name, suite, metric, unit, better)
CROSS JOIN LATERAL (
    SELECT CASE better WHEN 'lower' THEN 1 ELSE -1 END AS worse,
           nullif(base.variance / base.n + head.variance / head.n, 0) AS squared_error
) AS pair
CROSS JOIN LATERAL (
    SELECT (base.mean - head.mean) / sqrt(squared_error) AS exact_t,
           base.variance / base.n / squared_error AS base_share
) AS exact
CROSS JOIN LATERAL (
    SELECT round(sign(exact_t) * least(abs(exact_t), 1e99), 30)::float8 AS t,
           (1 / (base_share ^ 2 / (base.n - 1) + (1 - base_share) ^ 2 / (head.n - 1)))::float8 AS df
) AS welch
WHERE base.branch <> head.branch;

CREATE OR REPLACE VIEW worse_tests AS
SELECT * FROM welch_tests WHERE p < 0.05;
