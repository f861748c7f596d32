"""JMH. Benchwarden.java is compiled against the user's own JMH, and runs in the measured JVM."""
