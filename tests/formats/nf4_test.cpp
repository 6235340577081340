// NF4 quantization.

#include "formats/tensors/nf4.h"
#include "tests/suite.h"

using namespace reins;

class Nf4Test : public QObject {
    Q_OBJECT

    using Floats = std::vector<float>;

private slots:
    // The codes are those of bitsandbytes' quantize_4bit.
    void nf4_packs_the_first_value_high_and_pads_with_zero() {
        Floats values(64, 0);
        values.insert(values.end(), {-2, 2, 1, 0.2F, -0.9F});
        std::vector<uint8_t> codes(35);
        Floats scales(2);
        quantize_nf4(values, codes, scales);
        std::vector<uint8_t> expected(32, 0x77);
        expected.insert(expected.end(), {0x0F, 0xC8, 0x37});
        QCOMPARE(codes, expected);
        QCOMPARE(scales, (Floats{0, 2}));

        Floats back(values.size(), 9);
        dequantize_nf4(codes, scales, back);
        QCOMPARE(Floats(back.begin() + 63, back.end()),
                 (Floats{0, -2, 2, 0.88141966F, 0.1591606F, -0.789835F}));
        QVERIFY_THROWS_EXCEPTION(std::invalid_argument, dequantize_nf4(codes, Floats(1), back));
    }
};

REINS_TEST_SUITE(Nf4Test)
#include "nf4_test.moc"
