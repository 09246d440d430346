#include <QtTest>

class CartTest : public QObject {
    Q_OBJECT
private slots:
    void opens() { QVERIFY(true); }
    void addsUp() { int total = 3; QCOMPARE(total, 4); }
    void holds_data() {
        QTest::addColumn<int>("items");
        QTest::newRow("one item") << 1;
        QTest::newRow("no items (yet)") << 0;
    }
    void holds() { QFETCH(int, items); QVERIFY(items > 0); }
    void knownBug() { QEXPECT_FAIL("", "not built yet", Continue); QVERIFY(false); }
    void mendedBug() { QEXPECT_FAIL("", "not built yet", Continue); QVERIFY(true); }
    void ships() { QSKIP("no courier"); }
};

QTEST_APPLESS_MAIN(CartTest)
#include "cart.moc"
