package shop;

public class StockTest {
    @org.testng.annotations.Test public void counts() { org.testng.Assert.assertEquals(3, 4); }
}
