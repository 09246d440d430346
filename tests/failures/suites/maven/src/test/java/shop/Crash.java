package shop;

public class Crash {
    @org.junit.Test public void halts() { Runtime.getRuntime().halt(134); }
}
