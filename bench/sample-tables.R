# The real tables for bench/samples.R. Each is a model with its response, and the complete rows.
# pick_sample()'s constants were chosen on `tuning_tables` and `tuning_classes`.

real_table <- function(package, name, formula, file = name) {
  function() {
    found <- new.env()
    utils::data(list = file, package = package, envir = found)
    frame <- stats::model.frame(formula, as.data.frame(found[[name]]))
    used <- rowSums(attr(stats::terms(frame), "factors")) > 0
    x <- droplevels(as.data.frame(lapply(frame[used], function(column) {
      if (is.numeric(column)) as.double(column) else factor(column, ordered = FALSE)
    })))
    list(x = x, y = frame[[1]])
  }
}

tuning_tables <- list(
  car_prices = real_table(
    "modeldata", "car_prices",
    log(Price) ~ Mileage + Cylinder + Doors + Cruise + Sound + Leather + Cadillac + Chevy + Saab
  ),
  check_times = real_table(
    "modeldata", "check_times",
    log(check_time) ~ authors + imports + suggests + depends + r_count + r_size + doc_count +
      src_count + data_count + ns_export
  ),
  credit_data = real_table(
    "modeldata", "credit_data",
    Amount ~ Seniority + Time + Age + Records + Job + Expenses + Income + Assets + Debt + Price
  ),
  hpc_data = real_table(
    "modeldata", "hpc_data",
    as.numeric(class) ~ compounds + input_fields + iterations + num_pending + hour + day
  ),
  Sacramento = real_table(
    "modeldata", "Sacramento", log(price) ~ beds + baths + sqft + type + latitude + longitude
  ),
  stackoverflow = real_table(
    "modeldata", "stackoverflow",
    Salary ~ Country + YearsCodedJob + OpenSource + Hobby + CompanySizeNumber + CareerSatisfaction
  ),
  biomass = real_table("modeldata", "biomass", HHV ~ . - sample - dataset),
  Satellite = real_table(
    "mlbench", "Satellite", x.20 ~ x.1 + x.2 + x.3 + x.4 + x.17 + x.18 + x.19 + x.33 + x.34 + x.35
  ),
  Vehicle = real_table("mlbench", "Vehicle", Comp ~ . - Class),
  Pima = real_table("mlbench", "PimaIndiansDiabetes", age ~ .),
  flchain = real_table("survival", "flchain", kappa ~ age + sex + sample.yr + lambda + creatinine),
  SLID = real_table("carData", "SLID", log(wages) ~ .),
  Remifentanil = real_table("nlme", "Remifentanil", conc ~ Time + Rate + Age + Sex + Ht + Wt),
  seals = real_table("ggplot2", "seals", delta_long ~ lat + long + delta_lat)
)

report_tables <- list(
  diamonds = real_table(
    "ggplot2", "diamonds", log(price) ~ carat + cut + color + clarity + depth + table
  ),
  diamonds_sizes = real_table("ggplot2", "diamonds", price ~ carat + depth + table + x + y + z),
  txhousing = real_table(
    "ggplot2", "txhousing", median ~ year + month + sales + listings + inventory
  ),
  Boston = real_table("MASS", "Boston", medv ~ .),
  quakes = real_table("datasets", "quakes", stations ~ .),
  letters = real_table("mlbench", "LetterRecognition", onpix ~ . - lettr),
  concrete = real_table("modeldata", "concrete", compressive_strength ~ .),
  ames = real_table(
    "modeldata", "ames",
    log(Sale_Price) ~ Lot_Area + Year_Built + Year_Remod_Add + Total_Bsmt_SF + Gr_Liv_Area +
      Full_Bath + Fireplaces + Garage_Cars + Bldg_Type + Central_Air + Longitude + Latitude
  ),
  Chicago = real_table(
    "modeldata", "Chicago",
    ridership ~ Austin + Quincy_Wells + Belmont + Clark_Lake + Harlem + temp + humidity + wind
  ),
  lending_club = real_table(
    "modeldata", "lending_club",
    int_rate ~ funded_amnt + term + verification_status + annual_inc + delinq_2yrs +
      inq_last_6mths + revol_util + all_util + total_bal_il
  ),
  attrition = real_table(
    "modeldata", "attrition",
    MonthlyIncome ~ Age + Department + JobLevel + TotalWorkingYears + YearsAtCompany + OverTime
  ),
  wa_churn = real_table(
    "modeldata", "wa_churn", total_charges ~ tenure + monthly_charges + contract + internet_service
  ),
  Shuttle = real_table(
    "mlbench", "Shuttle", as.numeric(Class == "Rad.Flow") ~ V1 + V2 + V3 + V5 + V7
  ),
  Vowel = real_table("mlbench", "Vowel", V2 ~ . - V1 - Class),
  rotterdam = real_table(
    "survival", "rotterdam", rtime ~ year + age + size + grade + nodes + pgr + er + hormon + chemo,
    file = "cancer"
  ),
  Chile = real_table("carData", "Chile", statusquo ~ . - vote),
  bdf = real_table(
    "nlme", "bdf", langPOST ~ IQ.verb + IQ.perf + sex + aritPRET + langPRET + ses + schoolSES
  )
)

# For nearest neighbours and forests. The response is a class.
tuning_classes <- list(
  Satellite = real_table("mlbench", "Satellite", classes ~ .),
  Vehicle = real_table("mlbench", "Vehicle", Class ~ .),
  hpc_data = real_table("modeldata", "hpc_data", class ~ .),
  Soybean = real_table("mlbench", "Soybean", Class ~ .),
  Ionosphere = real_table("mlbench", "Ionosphere", Class ~ . - V1 - V2),
  Pima = real_table("mlbench", "PimaIndiansDiabetes", diabetes ~ .),
  mlc_churn = real_table("modeldata", "mlc_churn", churn ~ . - state),
  ad_data = real_table("modeldata", "ad_data", Class ~ . - Genotype),
  thyroid = real_table("mclust", "thyroid", Diagnosis ~ .),
  Sonar = real_table("mlbench", "Sonar", Class ~ .),
  BreastCancer = real_table("mlbench", "BreastCancer", Class ~ . - Id)
)

report_classes <- list(
  letters = real_table("mlbench", "LetterRecognition", lettr ~ .),
  Vowel = real_table("mlbench", "Vowel", Class ~ . - V1),
  Shuttle = real_table("mlbench", "Shuttle", Class ~ .),
  cells = real_table("modeldata", "cells", class ~ . - case),
  diamonds = real_table("ggplot2", "diamonds", cut ~ carat + depth + table + price),
  DNA = real_table("mlbench", "DNA", Class ~ .)
)

# From packages that no choice of method or constant has seen.
fresh_tables <- list(
  CPS1988 = real_table("AER", "CPS1988", log(wage) ~ .),
  CollegeDistance = real_table("AER", "CollegeDistance", score ~ .),
  CreditCard = real_table("AER", "CreditCard", expenditure ~ . - card),
  Guns = real_table("AER", "Guns", log(violent) ~ . - year - state),
  NMES1988 = real_table(
    "AER", "NMES1988", visits ~ hospital + health + chronic + age + gender + school + income
  ),
  PSID7682 = real_table("AER", "PSID7682", log(wage) ~ . - id),
  TravelMode = real_table("AER", "TravelMode", gcost ~ . - individual - choice),
  house = real_table(
    "spData", "house", log(price) ~ age + TLA + beds + baths + lotsize + rooms + garagesqft + syear
  ),
  elect80 = real_table(
    "spData", "elect80", pc_turnout ~ pc_college + pc_homeownership + pc_income + long + lat
  ),
  Chem97 = real_table("mlmRev", "Chem97", score ~ gender + age + gcsescore),
  egsingle = real_table("mlmRev", "egsingle", math ~ . - schoolid - childid),
  Hsb82 = real_table("mlmRev", "Hsb82", mAch ~ . - school - cses),
  GvHD = real_table("mclust", "GvHD.pos", CD8 ~ ., file = "GvHD"),
  spam = real_table(
    "kernlab", "spam",
    log(capitalTotal) ~ all + our + will + free + you + your + hp + charExclamation + charDollar
  )
)

fresh_classes <- list(
  spam = real_table("kernlab", "spam", type ~ .),
  musk = real_table("kernlab", "musk", Class ~ .),
  wdbc = real_table("mclust", "wdbc", Diagnosis ~ . - ID),
  TravelMode = real_table("AER", "TravelMode", mode ~ vcost + travel + gcost + income + size),
  CollegeDistance = real_table("AER", "CollegeDistance", ethnicity ~ .),
  house = real_table(
    "spData", "house", stories ~ age + TLA + beds + baths + lotsize + rooms + garagesqft + price
  )
)
