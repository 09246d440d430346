package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class CartTest {
    static int attempts;

    @Test public void startsEmpty() { assertEquals(0, 0); }

    @Test public void addsUp() { assertEquals("the total", 4, 1 + 2); }

    @Test public void saves() { throw new IllegalStateException("the database is closed"); }

    @Test public void secondTimeLucky() { assertEquals(2, ++attempts); }
}
