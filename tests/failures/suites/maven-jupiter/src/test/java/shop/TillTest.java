package shop;

import static org.junit.jupiter.api.Assertions.*;

import java.util.List;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.*;

@DisplayName("The till")
class TillTest {
    @Test @DisplayName("opens at 9.30 (sharp)") void opens() { fail("closed"); }
    @Test void prints(TestInfo info) { throw new IllegalStateException("no paper"); }
    @ParameterizedTest @CsvSource({"tea, 1", "jam, 2"}) void scans(String item, int count) { assertEquals(1, count); }
    @RepeatedTest(2) void beeps() { fail("silent"); }
    @TestFactory List<DynamicTest> coins() { return List.of(DynamicTest.dynamicTest("a penny", () -> fail("bent"))); }
    @Nested class WhenEmpty { @Test void refuses() { assertAll(() -> fail("one"), () -> fail("two")); } }
}
