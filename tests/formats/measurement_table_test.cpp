#include "formats/measurements/measurement_table.hpp"

#include "support/helpers.hpp"

namespace npusim {
namespace {

std::vector<Measurement> table(const std::string& text) {
  return parse_measurement_table(text, "t.csv");
}

TEST(MeasurementTable, ReadsWhatPandasSaves) {
  for (const std::string index : {"", "Unnamed: 0"}) {
    const auto rows = table(
        index +
        ",workload,batch,fps,note,Remarks\n0,resnet18,8.0,12.5,a,b\n1,resnet50,,3,,\n2,Sum,,15.5");
    ASSERT_EQ(rows.size(), 2);
    EXPECT_EQ(rows[0].options.value("batch"), "8");
    EXPECT_EQ(rows[0].value, 12.5);
  }
  EXPECT_THAT(refusal([] { table("workload,batch,fps\nresnet18,1.5,3"); }), HasSubstr("t.csv:2"));
  EXPECT_THAT(refusal([] { table("workload,,fps\nresnet18,8,3"); }),
              HasSubstr("column 2, which has no heading"));
}

TEST(MeasurementTable, LosesNoCellAndNoRow) {
  EXPECT_EQ(table(",Unnamed: 0,workload,fps,index\n0,0,resnet18,100,7").at(0).value, 100);
  EXPECT_THAT(refusal([] { table("workload,fps,note\nresnet18,1,024"); }),
              HasSubstr("t.csv:2: '1,024' may be one number"));
  EXPECT_THAT(refusal([] { table("workload,fps,note\na,1,\"5 inch\nb,2,x\nc,3,6\"\n"); }),
              HasSubstr("t.csv:2: a quote opens here"));
}

TEST(MeasurementTable, AUtilizationIsAShareOrAPercentage) {
  for (const char* text :
       {"workload,mac_utilization\nresnet18,8.1%", "workload,mac_utilization\nresnet18,0.081",
        "workload;MAC utilization (%)\nresnet18;8,1", "workload;mac_utilization\nresnet18;8,1 %"})
    EXPECT_DOUBLE_EQ(table(text).at(0).value, 0.081) << text;
  EXPECT_THAT(refusal([] { table("workload,mac_utilization\nresnet18,8.1"); }),
              HasSubstr("t.csv:2: mac_utilization: '8.1' would be 810%"));
}

}  // namespace
}  // namespace npusim
