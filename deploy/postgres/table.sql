-- One row a measurement, in the column order of `benchwarden export`:
--   \copy benchmark_results FROM 'results.csv' WITH (FORMAT csv, HEADER)
-- Only the first three columns are needed, so a table from elsewhere loads too.

CREATE TABLE IF NOT EXISTS benchmark_results (
    test_name text NOT NULL,
    elapsed   double precision NOT NULL CHECK (abs(elapsed) < 'Infinity'),  -- the value, in `unit`
    branch    text NOT NULL,
    commit    text,
    time      timestamptz,
    unit      text,
    suite     text,
    metric    text,
    better    text CHECK (better IN ('lower', 'higher')),  -- empty means lower
    job       text,
    process   integer,
    verdict   text
);

CREATE INDEX IF NOT EXISTS benchmark_results_branch ON benchmark_results (branch);
