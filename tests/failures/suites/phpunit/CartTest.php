<?php

namespace Shop;

class CartTest extends \PHPUnit\Framework\TestCase
{
    public function testStartsEmpty() { $this->assertTrue(true); }

    public function testTakesTenOff() { $this->assertSame(90, 91); }

    public function testCountsStock() { throw new \TypeError('no warehouse'); }

    public function testAssertsNothing() {}

    public function testShipsAbroad() { $this->markTestSkipped('not yet'); }

    /** @dataProvider sizes */
    public function testHolds($count) { $this->assertLessThan(2, $count); }

    public static function sizes() { return [[1], [2], 'a dozen' => [12]]; }
}
