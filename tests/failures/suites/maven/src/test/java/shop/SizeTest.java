package shop;

import static org.junit.Assert.assertEquals;

import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public class SizeTest {
    @Parameterized.Parameters(name = "size {0}") public static Object[] sizes() { return new Object[] {1, 2}; }

    @Parameterized.Parameter public int size;

    @Test public void isEven() { assertEquals(0, size % 2); }
}
